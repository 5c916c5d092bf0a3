(function_definition name: (_) @name) @function
(function_declaration name: (_) @name) @function

; Values that run code.
(template_body
  (val_definition
    pattern: (identifier) @name
    value: [(block) (indented_block) (case_block) (lambda_expression)]) @function)

(class_definition name: (_) @name) @type
(object_definition name: (_) @name) @type
(package_object name: (_) @name) @type
(trait_definition name: (_) @name) @type
(enum_definition name: (_) @name) @type
(type_definition name: (_) @name) @type
(given_definition name: (_) @name) @type

(compilation_unit (val_definition pattern: (identifier) @name) @constant)
(object_definition body: (_ (val_definition pattern: (identifier) @name) @constant))

; An anonymous class goes by the type that it extends.
(instance_expression . (_) @owner (template_body) @scope)

(import_declaration) @import

(call_expression function: (_) @reference)
(infix_expression operator: (identifier) @reference)
(instance_expression [(type_identifier) (generic_type) (stable_type_identifier)] @reference)
(extends_clause [(type_identifier) (generic_type) (stable_type_identifier)] @reference)
