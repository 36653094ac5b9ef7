; Read before c.scm.
(template_declaration parameters: (_) (_) @wrapped .) @wrapper
(friend_declaration [(function_definition) (declaration)] @wrapped) @wrapper
(lambda_expression) @scope

(function_definition declarator: (_) @declarator [(field_initializer_list) (try_statement)] @body) @definition.function
; A Catch2 or doctest block, as preprocessor.py rewrites it.
(if_statement condition: (condition_clause value: (string_literal) @name) consequence: (compound_statement) @body) @definition.test
(class_specifier name: (_) @declarator body: (_) @body) @definition.class
(namespace_definition name: (_) @name) @definition.namespace
(alias_declaration name: (_) @name) @definition.type
(concept_definition name: (_) @name) @definition.concept
(declaration (init_declarator declarator: (identifier) @name value: (lambda_expression body: (_) @body))) @definition.function
