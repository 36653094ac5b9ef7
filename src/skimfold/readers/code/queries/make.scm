(comment) @comment
(include_directive) @import
(export_directive (variable_assignment) @wrapped) @wrapper
(override_directive [(variable_assignment) (define_directive)] @wrapped) @wrapper

(rule (targets (_) @name) (#not-match? @name "^\\.[A-Z_]+$")) @definition.target
(define_directive name: (_) @name) @definition.macro
(variable_assignment name: (_) @name) @definition.constant
(shell_assignment name: (_) @name) @definition.constant
