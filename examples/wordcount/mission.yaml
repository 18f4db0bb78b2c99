# The mission of `lane-writer demo`. repo/ is the project that it starts from.
name: wordcount
mission: The word counter ignores case, can list the commonest words, and says so in its README.
non_goals: [A command-line interface]

commands:
  test: python3 -m unittest {files}
regression:
  - test: tests/test_count.py
agents:
  # A script stands in for the agent. For a real one, write {use: claude, model: sonnet}.
  implementer: {command: [python3, tools/scripted_agent.py]}

tasks:
  - id: lower
    title: Ignore case when counting
    scope: [wordcount.py]
    given: given/lower
    checks:
      - test: tests/test_lower.py

  - id: top
    title: List the commonest words
    detail: Add top(text, n). Words with equal counts come in alphabetical order.
    needs: [lower]
    scope: [wordcount.py]
    given: given/top
    checks:
      - test: tests/test_top.py

  - id: readme
    title: Document top()
    needs: [top]
    scope: [README.md]
    checks:
      - contains: {file: README.md, text: "top("}
