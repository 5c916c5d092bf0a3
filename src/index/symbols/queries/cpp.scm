; Used together with c.scm. A namespace qualifies nothing: like a package, it spans files.

(class_specifier name: (_) @name body: (_)) @type
(alias_declaration name: (_) @name) @type
(concept_definition name: (_) @name) @type

(new_expression type: (_) @reference)
(compound_literal_expression type: (_) @reference)
(base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @reference)
(declaration type: (_) @reference declarator: (init_declarator value: (argument_list)))
