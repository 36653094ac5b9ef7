([(line_comment) (block_comment)] @comment (#not-match? @comment "^/[/*]!"))
(attribute_item) @decorator
[(use_declaration) (extern_crate_declaration) (mod_item !body)] @import

(function_item name: (_) @name body: (_) @body) @definition.function
(function_signature_item name: (_) @name) @definition.function @signature
(struct_item name: (_) @name) @definition.struct
(union_item name: (_) @name) @definition.union
(enum_item name: (_) @name) @definition.enum
(trait_item name: (_) @name body: (_) @body) @definition.trait
(impl_item
  type: [(generic_type type: (_) @name) (reference_type type: [(type_identifier) @name (generic_type type: (_) @name)])]
  body: (_) @body) @definition.impl
(impl_item type: (_) @name body: (_) @body) @definition.impl
(mod_item name: (_) @name) @definition.module
(type_item name: (_) @name) @definition.type
(associated_type name: (_) @name) @definition.type
(macro_definition name: (_) @name) @definition.macro
(let_declaration pattern: (identifier) @name value: (closure_expression body: (_) @body)) @definition.function

(const_item name: (_) @name) @definition.constant
(static_item name: (_) @name) @definition.constant
(field_declaration name: (_) @name) @definition.field
(enum_variant name: (_) @name) @definition.field

; The grammar leaves the arguments and rules of a macro as tokens, though they often hold items.
([(macro_invocation (token_tree) @embedded) (macro_rule right: (_) @embedded)]
  (#match? @embedded "\\b(fn|struct|enum|trait|impl|mod)\\s"))
