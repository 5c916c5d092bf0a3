; Used together with ecmascript.scm.

(public_field_definition
  name: (_) @name
  value: [(arrow_function) (function_expression)] @value) @function
(abstract_method_signature name: (_) @name) @function
(interface_body (method_signature name: (_) @name) @function)
(ambient_declaration (function_signature name: (_) @name) @function)

(abstract_class_declaration name: (_) @name) @type
(interface_declaration name: (_) @name) @type
(enum_declaration name: (_) @name) @type
(type_alias_declaration name: (_) @name) @type

(internal_module name: (_) @name) @scope

(import_require_clause source: (_) @import)

(extends_clause value: (_) @reference)
(implements_clause (_) @reference)
(extends_type_clause type: (_) @reference)
