# A lane for Claude Code. repo/ is the project that it starts from.
name: slug
mission: The blog can turn any title into a slug for its address, and no two posts share one.
non_goals: [Transliterating other scripts]
context: A plain Python 3 library with no dependencies. Keep it that way.

commands:
  test: python3 -m pytest -q --junitxml={junit} {files}
agents:
  implementer: {use: claude, model: sonnet}
accept:
  - run: python3 -c "import blog; assert blog.unique_slug('A B', {'a-b'}) == 'a-b-2'"

tasks:
  - id: slugify
    title: Add slugify(title)
    rubric:
      - A slug has only lower-case letters, digits and single hyphens
    read: [blog.py]
    scope: [blog.py, tests/**]
    given: given/slugify
    checks:
      - test: tests/test_slugify.py

  - id: unique
    title: Add unique_slug(title, taken)
    detail: If the slug is taken, add -2, then -3, and so on.
    needs: [slugify]
    scope: [blog.py, tests/**]
    given: given/unique
    checks:
      - test: tests/test_unique.py

  - id: docs
    title: Describe both functions in the README
    needs: [unique]
    scope: [README.md]
    checks:
      - contains: {file: README.md, text: unique_slug}
      - lacks: {file: README.md, text: Nothing here yet}
