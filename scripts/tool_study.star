"""Does a tool description that gives the format of its argument help a model cancel the right order?"""

plan(
    "tool-study",
    question = "Does a tool description that gives the format of its argument help a model cancel the right order?",
    inputs = ["../cases/orders.jsonl"],
    store = "../data/tool-study",
    budget_usd = 1,
)

def cancel_order(order_id, state):
    if order_id not in state["open"]:
        fail("no open order has the id " + order_id)
    state["open"].remove(order_id)
    return "cancelled"

def build_arm(description):
    tool = define_tool(cancel_order, description, parameters = {"order_id": "string"})
    return arm("{request}", tools = [tool], state = "database", max_steps = 2)

def is_only_target_cancelled(record):
    return record.state["open"] == [order_id for order_id in record.database["open"] if order_id != record.target]

runs = run_arms(
    read("../cases/orders.jsonl"),
    arms = {
        "control": build_arm("Cancels an order."),
        "treatment": build_arm("Cancels an order. order_id is ORD- followed by the order number, such as ORD-5."),
    },
    models = [model(param("model", "llamacpp/SmolLM2-1.7B-Instruct-Q4_K_M"), temperature = 0, max_tokens = 64)],
)
scored = grade(runs, graders.function(is_only_target_cancelled, scale = (0, 1)))
publish("effect", stats.paired(scored))
publish("tool calls", tool_calls(scored))
