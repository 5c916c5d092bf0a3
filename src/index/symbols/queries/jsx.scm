; A component is used as a tag. Those of HTML begin with a small letter.

(jsx_opening_element name: (_) @reference (#not-match? @reference "^[a-z][^.]*$"))
(jsx_self_closing_element name: (_) @reference (#not-match? @reference "^[a-z][^.]*$"))
