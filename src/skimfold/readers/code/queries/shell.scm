(comment) @comment
(command name: (_) @_command (#any-of? @_command "source" ".")) @import
(declaration_command (variable_assignment) @wrapped) @wrapper

(function_definition name: (_) @name body: (_) @body) @definition.function
(program (variable_assignment name: (variable_name) @name) @definition.constant)
(declaration_command (variable_assignment name: (variable_name) @name) @definition.constant)
