load("@evalsh//claim_file_v1.star", "describe_difference", "read_claim")

def test_every_claim_loads_with_a_task_set():
    for path in glob("../cases/claims/*.yaml"):
        claim = read_claim(path, model("llamacpp/judge"))
        assert(len(claim.cases) >= 10, claim.id)

def test_the_step_by_step_treatment_only_adds_its_instruction():
    difference = describe_difference(read_claim("../cases/claims/C01-think-step-by-step.yaml", None).spec)
    assert.eq(difference, {"differs_in": "prompt", "only_in_control": "", "only_in_treatment": "Think step by step."})
