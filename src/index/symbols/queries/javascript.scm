; Used together with ecmascript.scm.

(field_definition
  property: (_) @name
  value: [(arrow_function) (function_expression)] @value) @function

(class_heritage (_) @reference)
