((comment) @comment (#not-match? @comment "^//!"))
(block) @scope
(variable_declaration
  [(builtin_function (builtin_identifier) @_builtin) (field_expression (builtin_function (builtin_identifier) @_builtin))]
  (#eq? @_builtin "@import")) @import

(function_declaration name: (_) @name body: (_)? @body) @definition.function @signature
(variable_declaration ["const" "var"] . (identifier) @name [(struct_declaration) (opaque_declaration)]) @definition.struct
(variable_declaration ["const" "var"] . (identifier) @name [(enum_declaration) (error_set_declaration)]) @definition.enum
(variable_declaration ["const" "var"] . (identifier) @name (union_declaration)) @definition.union
(test_declaration [(string) (identifier)] @name) @definition.test

(variable_declaration ["const" "var"] . (identifier) @name) @definition.constant
(container_field name: (_) @name) @definition.field
