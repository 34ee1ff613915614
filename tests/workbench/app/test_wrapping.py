from workbench.widgets.pane import row_spans


def test_a_caret_stays_under_its_column_when_the_source_line_wraps():
    source = "  3 | int main(void) { return first + second + culprit; }"
    marks = "    |".ljust(source.index("culprit")) + "^~~~~~~"
    text = source + marks
    *_, above, below = (text[start:stop] for start, stop in row_spans(text, (len(source),), 40, 0))
    assert above.index("culprit") == below.index("^")
