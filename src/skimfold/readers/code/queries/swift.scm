[(comment) (multiline_comment)] @comment
(attribute) @decorator
(import_declaration) @import
[(lambda_literal) (computed_property) (statements)] @scope

(class_declaration declaration_kind: "struct" name: (_) @name body: (_) @body) @definition.struct
(class_declaration declaration_kind: "enum" name: (_) @name body: (_) @body) @definition.enum
(class_declaration declaration_kind: "extension" name: (_) @name body: (_) @body) @definition.extension
(class_declaration name: (_) @name body: (_) @body) @definition.class
(protocol_declaration name: (_) @name body: (_) @body) @definition.protocol
(function_declaration name: _ @name "(" body: (_)? @body) @definition.function @signature
(protocol_function_declaration name: _ @name "(") @definition.function @signature
(init_declaration "init" @name body: (_)? @body) @definition.function @signature
(deinit_declaration "deinit" @name body: (_) @body) @definition.function
(subscript_declaration "subscript" @name (computed_property)? @body) @definition.function @signature
(typealias_declaration "typealias" . (_) @name) @definition.type
(associatedtype_declaration "associatedtype" . (_) @name) @definition.type
(macro_declaration (simple_identifier) @name) @definition.macro

(property_declaration name: (pattern bound_identifier: (_) @name) value: (lambda_literal) @body) @definition.function
(property_declaration name: (pattern bound_identifier: (_) @name) (computed_property) @body) @definition.property
(property_declaration name: (pattern bound_identifier: (_) @name)) @definition.constant
(protocol_property_declaration name: (pattern bound_identifier: (_) @name)) @definition.field
(enum_entry name: (simple_identifier) @name) @definition.field
