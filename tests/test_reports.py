"""Long and noisy reports, and guides whose rules must stay whole."""

from hypothesis import given
from hypothesis import strategies as st

from dengine_action.context.conventions import _statements
from dengine_action.context.reports import cleaned, shortened

CODE = "```ts\n### Validations\n\n\n- [x] I have a box\nconst a = 1;\n```"
REPORT = f"""Crash on empty input

### Describe the bug

It throws. ![shot](https://example.com/a.png)

{CODE}

### Reproduction

https://play.example.com/#code/{"eNp9" * 200}

### System Info

```shell
OS: Linux
```

### Logs

_No response_

### More

```
  System:
    OS: macOS
  Binaries:
    Node: 22
```
- [x] I have searched the issues
- [ ] also handle null
"""


def test_boilerplate_dumps_and_encoded_links_go_and_fences_stay_whole():
    assert [line for line in cleaned(REPORT).replace(CODE, "CODE").splitlines() if line] == [
        "Crash on empty input",
        "### Describe the bug",
        "It throws. ",
        "CODE",
        "### Reproduction",
        "https://play.example.com/",
        "### More",
        "- [ ] also handle null",
    ]


@given(st.lists(st.sampled_from([CODE, "A sentence. " * 30, "Short."]), max_size=12), st.integers(0, 900))
def test_shortening_fits_and_never_cuts_a_fence(blocks, room):
    text = shortened("\n\n".join(blocks), room)

    assert len(text) <= room + len("\n\n[…]") and "```" not in text.replace(CODE, "")


def test_a_rule_keeps_its_steps_sub_points_and_example():
    steps = "To add a route:\n1. Name it.\n2. Export it."
    nested = "- Use results\n  - never throw"
    example = "Always brand ids.\n```ts\n# not a heading\n\ntype Id = string;\n```"
    guide = f"# Guide\n\n{steps}\n\n## Style\n\n{nested}\n- No enums\n\n{example}\n\n"
    guide += "Avoid:\n- any\n- casts\n\nBe kind.\n"

    assert _statements(guide) == [steps, nested, "- No enums", example, "Avoid:\n- any\n- casts", "Be kind."]
