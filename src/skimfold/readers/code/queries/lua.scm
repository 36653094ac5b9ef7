(comment) @comment
(function_call name: (identifier) @_function (#eq? @_function "require")) @import
(variable_declaration (assignment_statement) @wrapped) @wrapper

(function_declaration
  name: [
    (identifier) @name
    (dot_index_expression table: (_) @owner field: (_) @name)
    (method_index_expression table: (_) @owner method: (_) @name)
  ]
  parameters: (_) @signature) @definition.function

(function_definition parameters: (_) @signature) @value.function
(chunk (variable_declaration (assignment_statement (variable_list (identifier) @name) (expression_list . (_) @value)) @definition.constant))
(chunk
  (assignment_statement
    (variable_list [(identifier) @name (dot_index_expression table: (_) @owner field: (_) @name)])
    (expression_list . (_) @value)) @definition.constant)
(assignment_statement
  (variable_list . [
    (identifier) @name
    (dot_index_expression table: (_) @owner field: (_) @name)
    (bracket_index_expression table: (_) @owner field: (_) @name)
  ])
  (expression_list . (function_definition) @value)) @definition.assigned
(field name: (_) @name value: (function_definition) @value) @definition.assigned
