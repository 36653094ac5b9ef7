(ambient_declaration (declaration) @wrapped) @wrapper
(as_expression . (_) @passed) @passer
(satisfies_expression . (_) @passed) @passer

(function_signature name: (_) @name) @definition.function @signature
(method_signature name: (_) @name) @definition.function @signature
(construct_signature "new" @name) @definition.function @signature
(abstract_method_signature name: (_) @name) @definition.function @signature
(abstract_class_declaration name: (_) @name body: (_) @body) @definition.class
(interface_declaration name: (_) @name body: (_) @body) @definition.interface
(enum_declaration name: (_) @name body: (_) @body) @definition.enum
(type_alias_declaration name: (_) @name) @definition.type
(internal_module name: (_) @name) @definition.namespace
(module name: (_) @name) @definition.module
(ambient_declaration "global" @name) @definition.module

(public_field_definition name: (_) @name value: (_)? @value) @definition.field
(variable_declarator name: (identifier) @name !value) @definition.constant
(interface_body (property_signature name: (_) @name) @definition.field)
(type_alias_declaration value: (object_type (property_signature name: (_) @name) @definition.field))
(enum_body name: (_) @name @definition.field)
(enum_assignment name: (_) @name) @definition.field
