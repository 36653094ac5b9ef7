(comment) @comment
[(statement_block) (script_block_expression)] @scope
(class_method_definition (attribute) @decorator)
(command command_name: (command_name) @_command (#match? @_command "(?i)^(import-module|using)$")) @import
(command (command_invokation_operator) @_operator (#eq? @_operator ".")) @import

(function_statement (function_name) @name (function_parameter_declaration)? @signature) @definition.function
(class_statement . (simple_name) @name) @definition.class
(enum_statement (simple_name) @name) @definition.enum
(class_method_definition (simple_name) @name "{" @body) @definition.function

(assignment_expression
  (left_assignment_expression) @name
  value: (_) @_value
  (#match? @name "^\\$[\\w:]+$")
  (#match? @_value "^\\s*\\{")) @definition.function
(assignment_expression (left_assignment_expression) @name (#match? @name "^\\$[\\w:]+$")) @definition.constant
(class_property_definition (variable) @name) @definition.field
(enum_member (simple_name) @name) @definition.field
