(abstract_class_declaration body: (_) @body) @scope.class
(enum_declaration) @scope.class
(interface_declaration) @scope.class @interface
(object_type) @scope.class @interface @inline
[(function_signature) (method_signature) (abstract_method_signature) (function_type) (constructor_type) (call_signature) (construct_signature)] @scope.function
[(type_alias_declaration) (index_signature) (conditional_type)] @scope.block
(internal_module body: (_) @scope.module)

(import_require_clause (identifier) @name source: (_ (string_fragment) @source)) @define.import
[(abstract_class_declaration name: (_) @name) (interface_declaration name: (_) @name) (enum_declaration name: (_) @name)] @define.class
(internal_module name: (identifier) @name body: (_) @define.module)
(type_alias_declaration name: (_) @name value: (_) @value) @define.alias
(type_parameter name: (_) @name) @define.generic
[(mapped_type_clause name: (_) @name) (infer_type . (type_identifier) @name) (index_signature name: (_) @name)] @define.variable
(method_signature "get" name: (_) @name) @define.property
[(function_signature name: (_) @name) (method_signature name: (_) @name "?"? @optional) (abstract_method_signature name: (_) @name)] @define.function
(property_signature name: (_) @name "?"? @optional type: (_)? @type) @define.variable
(public_field_definition name: (_) @name type: (_) @type) @define.variable
(public_field_definition name: (_) @name value: (_)? @value) @define.variable
(enum_body [name: (_) @name @define.variable (enum_assignment name: (_) @name) @define.variable])
(lexical_declaration (variable_declarator name: (_) @pattern type: (_) @type) @define.variable)
(variable_declaration (variable_declarator name: (_) @pattern type: (_) @type) @define.hoisted)
[(required_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @name type: (_)? @type)
 (optional_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @name type: (_)? @type)] @define.shared
[(required_parameter pattern: (_) @pattern type: (_) @type) (optional_parameter pattern: (_) @pattern type: (_) @type)] @define.parameter
(required_parameter pattern: (_) @pattern value: (_) @value) @define.parameter
[(required_parameter pattern: (_) @pattern) (optional_parameter pattern: (_) @pattern)] @define.parameter

; --- On demand
(nested_type_identifier module: (_) @object name: (_) @member @value) @form.same
(nested_identifier object: (_) @object property: (_) @member @value) @form.same
[(class_declaration (class_heritage [(extends_clause) @base (implements_clause (_) @base)]))
 (abstract_class_declaration (class_heritage [(extends_clause) @base (implements_clause (_) @base)]))
 (class (class_heritage [(extends_clause) @base (implements_clause (_) @base)]))
 (interface_declaration (extends_type_clause type: (_) @base))]
(generic_type name: (_) @_name type_arguments: (_ . (_) @object . (_) @region.naming) (#any-of? @_name "Pick" "Omit"))
(lookup_type . (_) @object . (_) @region.naming)
(type_parameter constraint: (constraint (_) @bound))
[(function_declaration return_type: (_) @returns) (function_expression return_type: (_) @returns) (arrow_function return_type: (_) @returns)
 (method_definition return_type: (_) @returns) (generator_function_declaration return_type: (_) @returns)]
[(function_signature parameters: (_) @parameters return_type: (_)? @returns) (method_signature parameters: (_) @parameters return_type: (_)? @returns)
 (abstract_method_signature parameters: (_) @parameters return_type: (_)? @returns) (function_type parameters: (_) @parameters return_type: (_) @returns)]
[(method_definition parameters: (_ . (required_parameter pattern: (this) type: (_) @this))) (function_declaration parameters: (_ . (required_parameter pattern: (this) type: (_) @this)))
 (function_expression parameters: (_ . (required_parameter pattern: (this) type: (_) @this)))]
(formal_parameters (required_parameter type: (_)? @type) @parameter)
(formal_parameters [(optional_parameter type: (_)? @type) (required_parameter value: (_))] @parameter @optional)
(formal_parameters (required_parameter pattern: (rest_pattern)) @parameter @rest)
(formal_parameters (required_parameter pattern: (this)) @parameter @receiver)
[(variable_declarator type: (_) @like value: (_) @typed) (public_field_definition type: (_) @like value: (_) @typed)
 (required_parameter type: (_) @like value: (_) @typed) (as_expression . (_) @typed . (_) @like) (satisfies_expression . (_) @typed . (_) @like)]

[(call_expression type_arguments: (_) @types) (new_expression type_arguments: (_) @types)]
[(generic_type name: (_) @value type_arguments: (_) @types) (extends_clause value: (_) @value type_arguments: (_) @types)] @form.generic
(as_expression (_) . (_) @type) @form.cast
[(type_annotation (_) @value) (parenthesized_type (_) @value) (union_type (_) @value) (readonly_type (_) @value) (type_query (_) @value)
 (literal_type (_) @value) (extends_clause value: (_) @value) (as_expression . (_) @value) (satisfies_expression . (_) @value)] @form.same
; The grammar reads `a - b!.c` as `(a - b)!.c`.
(non_null_expression [(primary_expression) @value (binary_expression right: (_) @value) (unary_expression argument: (_) @value)]) @form.same
(intersection_type (_) @value) @form.both
(array_type (_) @item) @form.list
(tuple_type (_) @item) @form.tuple
(this_type) @form.self
((predefined_type) @form.none (#any-of? @form.none "void" "never"))
((predefined_type) @form.literal (#any-of? @form.literal "string" "number" "boolean"))
(rest_pattern (_) @inner) @pattern.rest
