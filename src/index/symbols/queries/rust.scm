(function_item name: (_) @name) @function
(function_signature_item name: (_) @name) @function
(macro_definition name: (_) @name) @function

(struct_item name: (_) @name) @type
(enum_item name: (_) @name) @type
(union_item name: (_) @name) @type
(trait_item name: (_) @name) @type
(source_file (type_item name: (_) @name) @type)

(const_item name: (_) @name) @constant
(static_item name: (_) @name) @constant

(impl_item type: (_) @owner) @scope
(mod_item name: (_) @name body: (_)) @scope

; Only at the top of the file: inside `mod tests { .. }`, `super` is this very file.
(source_file (use_declaration argument: (_) @import))
(source_file (mod_item name: (_) @import !body))

; A macro that stands where an item could often wraps items, as `cfg_rt! { .. }` does.
(source_file (macro_invocation (token_tree) @items))
(declaration_list (macro_invocation (token_tree) @items))

(call_expression function: (_) @reference)
(macro_invocation macro: (_) @reference)
(struct_expression name: (_) @reference)
(impl_item trait: (_) @reference)
(trait_item bounds: (trait_bounds (_) @reference))
; The arguments of a macro are left as tokens, where a call is a name before a parenthesis.
(token_tree (identifier) @reference . (token_tree "("))
