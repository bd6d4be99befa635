prompts:
  - {label: plain, raw: "What is {{a}} + 3?"}
  - {label: steps, raw: "What is {{a}} + 3? Think step by step."}
providers:
  - id: openai:chat:mock
    config: {maxRetries: 0}
defaultTest:
  assert:
    - {type: contains, value: "is {{sum}}", metric: right}
    - {type: starts-with, value: The, metric: form}
tests:
  - vars: {a: 1, sum: 4}
  - vars: {a: 3, sum: 6}
  - vars: {a: 6, sum: 9}
