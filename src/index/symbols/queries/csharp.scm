; A namespace qualifies nothing: like a package, it spans files.

(method_declaration name: (_) @name) @function
(local_function_statement name: (_) @name) @function
(constructor_declaration name: (_) @name) @function
(destructor_declaration "~" @prefix name: (_) @name) @function
(property_declaration name: (_) @name) @function
(event_declaration name: (_) @name) @function
(indexer_declaration "this" @name) @function
(operator_declaration "operator" @prefix operator: _ @name) @function
(conversion_operator_declaration "operator" @name) @function

(class_declaration name: (_) @name) @type
(struct_declaration name: (_) @name) @type
(interface_declaration name: (_) @name) @type
(record_declaration name: (_) @name) @type
(enum_declaration name: (_) @name) @type
(delegate_declaration name: (_) @name) @type

(field_declaration
  (modifier ["const" "static"])
  (variable_declaration (variable_declarator name: (_) @name))) @constant

(using_directive !name (_) @import)
(using_directive name: (_) (_) @import)

(invocation_expression function: (_) @reference)
(object_creation_expression type: (_) @reference)
(base_list [(identifier) (generic_name) (qualified_name) (primary_constructor_base_type)] @reference)
