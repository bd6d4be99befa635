"""An Inspect task with epochs, two scorers, an error and an empty reply."""

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import Score, Scorer, Target, match, mean, scorer
from inspect_ai.solver import Generate, Solver, TaskState, solver


@solver
def ask(hint: str) -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        state.user_prompt.text += hint
        if (state.sample_id, state.epoch) == (2, 2):
            raise RuntimeError("the sandbox went away")
        if (state.sample_id, state.epoch) == (3, 1):
            state.output = ModelOutput.from_content("mock", "")
            return state
        return await generate(state)

    return solve


@scorer(metrics={"*": [mean()]})
def style() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        text = state.output.completion
        return Score(value={"letters": len(text), "polite": "please" in text})

    return score


@task
def sums(hint: str = "", n: int = 4, epochs: int = 2) -> Task:
    samples = [
        Sample(id=i, input=f"What is {i} + 3?", target=str(i + 3), metadata={"odd": i % 2 == 1})
        for i in range(1, n + 1)
    ]
    return Task(samples, solver=ask(hint), scorer=[match(numeric=True), style()], epochs=epochs, fail_on_error=False)
