[(comment) (block_comment)] @comment
(annotation) @decorator
(import_declaration) @import
[(block) (indented_block) (case_block)] @scope

(class_definition name: (_) @name body: (_)? @body) @definition.class @signature
(object_definition name: (_) @name body: (_)? @body) @definition.object @signature
(trait_definition name: (_) @name body: (_)? @body) @definition.trait @signature
(enum_definition name: (_) @name body: (_)? @body) @definition.enum @signature
(package_object name: (_) @name) @definition.object
(package_clause name: (_) @name body: (_)) @definition.package
(given_definition name: (_) @name) @definition.given
(given_definition !name return_type: (_) @name) @definition.given
(extension_definition parameters: (parameters . (parameter type: (_) @name))) @definition.extension
(function_definition name: (_) @name body: (_) @body) @definition.function
(function_declaration name: (_) @name) @definition.function @signature
(type_definition name: (_) @name) @definition.type

(val_definition pattern: (identifier) @name value: (lambda_expression) @body) @definition.function
(val_definition pattern: (identifier) @name) @definition.constant
(var_definition pattern: (identifier) @name) @definition.constant
(val_declaration name: (_) @name) @definition.field
(var_declaration name: (_) @name) @definition.field
(simple_enum_case name: (_) @name) @definition.field
(full_enum_case name: (_) @name) @definition.field
