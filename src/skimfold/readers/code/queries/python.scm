; The doc of a definition is its docstring, so a comment belongs to it only among its decorators.
(decorated_definition (comment) @comment)
(decorator) @decorator
(decorated_definition definition: (_) @wrapped) @wrapper
[(import_statement) (import_from_statement) (future_import_statement)] @import
(function_definition) @scope

(function_definition name: (_) @name ":" @signature body: (block . (expression_statement . (string) @doc .)?)) @definition.function
(class_definition name: (_) @name ":" @signature body: (block . (expression_statement . (string) @doc .)?)) @definition.class
(type_alias_statement left: (type [(identifier) @name (generic_type (identifier) @name)])) @definition.type

(assignment left: [(identifier) @name (attribute attribute: (_) @name)] right: (lambda body: (_) @body)) @definition.function
(assignment left: [(identifier) @name (pattern_list (identifier) @name)]) @definition.constant
(assignment right: (assignment) @wrapped) @wrapper
