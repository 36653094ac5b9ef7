[(namespace_declaration name: (_) @namespace) (file_scoped_namespace_declaration name: (_) @namespace)] @scope.module
[(class_declaration) (struct_declaration) (interface_declaration) (record_declaration) (enum_declaration)] @scope.class
(constructor_declaration) @scope.function @constructor
[(method_declaration) (local_function_statement) (lambda_expression) (anonymous_method_expression) (operator_declaration)
 (conversion_operator_declaration) (indexer_declaration) (delegate_declaration) (accessor_declaration)] @scope.function
[(block) (for_statement) (foreach_statement) (using_statement) (catch_clause) (switch_body) (switch_expression_arm)
 (query_expression) (arrow_expression_clause)] @scope.block

(using_directive name: (_) @name (_) @value) @define.import
(using_directive !name (_) @value) @define.star
[(class_declaration name: (_) @name) (struct_declaration name: (_) @name) (interface_declaration name: (_) @name)
 (record_declaration name: (_) @name) (enum_declaration name: (_) @name)] @define.class
(delegate_declaration name: (_) @name) @value @define.alias
(type_parameter name: (_) @name) @define.generic
(type_parameter_constraints_clause . (identifier) @name (type_parameter_constraint type: (_) @type)) @define.narrowed
[(method_declaration (explicit_interface_specifier) name: (_) @name) (property_declaration (explicit_interface_specifier) name: (_) @name)] @define.explicit
[(method_declaration name: (_) @name) (local_function_statement name: (_) @name) (indexer_declaration "this" @name)] @define.function
[(property_declaration type: (_) @type name: (_) @name) (event_declaration type: (_) @type name: (_) @name)] @define.variable
(enum_declaration name: (_) @type body: (_ (enum_member_declaration name: (_) @name) @define.variable))
[(field_declaration (variable_declaration type: (_) @type (variable_declarator name: (_) @name) @define.variable))
 (event_field_declaration (variable_declaration type: (_) @type (variable_declarator name: (_) @name) @define.variable))]
(parameter type: (_) @type name: (_) @name) @define.parameter
(parameter_list type: (_) @type name: (_) @name @define.parameter)
[(parameter name: (_) @name) (implicit_parameter) @name] @define.parameter
(variable_declaration type: (implicit_type) (variable_declarator name: (_) @name @define.local (_) @value .))
(variable_declaration type: (_) @type (variable_declarator name: (_) @name @define.local))
(foreach_statement type: (implicit_type) left: (identifier) @name right: (_) @each @define.local)
(foreach_statement type: (_) @type left: (identifier) @name right: (_) @define.local)
[(declaration_pattern type: (_) @type name: (_) @name) (declaration_expression type: (_) @type name: (_) @name)
 (catch_declaration type: (_) @type name: (_) @name) (recursive_pattern type: (_)? @type name: (_) @name)
 (parenthesized_variable_designation name: (_) @name)] @define.local
(from_clause name: (_) @name (_) @each .) @define.local
(let_clause . (identifier) @name (_) @value) @define.local
(lambda_expression body: (expression) @define.result)

; --- On demand
[(namespace_declaration name: (_) @region.ignored) (file_scoped_namespace_declaration name: (_) @region.ignored)]
(using_directive) @region.import
[(labeled_statement . (identifier) @ignore) (tuple_element name: (_) @ignore) (anonymous_object_creation_expression (identifier) @ignore . "=")]
(constructor_declaration name: (_) @want.type @region.definition)
(destructor_declaration name: (_) @want.type @region.definition)
[(variable_declaration type: (identifier) @want.type) (parameter type: (identifier) @want.type) (property_declaration type: (identifier) @want.type)
 (method_declaration returns: (identifier) @want.type) (object_creation_expression type: (identifier) @want.type) (cast_expression type: (identifier) @want.type)
 (typeof_expression type: (identifier) @want.type) (default_expression type: (identifier) @want.type) (array_type type: (identifier) @want.type)
 (nullable_type type: (identifier) @want.type) (declaration_pattern type: (identifier) @want.type) (declaration_expression type: (identifier) @want.type)
 (foreach_statement type: (identifier) @want.type) (catch_declaration type: (identifier) @want.type) (as_expression right: (identifier) @want.type)
 (is_expression right: (identifier) @want.type) (recursive_pattern type: (identifier) @want.type) (tuple_element type: (identifier) @want.type)
 (type_argument_list (identifier) @want.type) (base_list (identifier) @want.type) (qualified_name (identifier) @want.type)
 (explicit_interface_specifier (identifier) @want.type) (attribute name: (identifier) @want.type) (type_parameter_constraint type: (identifier) @want.type)
 (operator_declaration type: (identifier) @want.type) (indexer_declaration type: (identifier) @want.type) (local_function_statement type: (identifier) @want.type)]
(member_access_expression expression: (identifier) @want.either)
(attribute name: (_) @region.attribute)
(member_access_expression expression: _ @object name: [(identifier) @member (generic_name (identifier) @member)])
(qualified_name qualifier: (_) @object name: [(identifier) @member (generic_name (identifier) @member)])
(member_binding_expression name: [(identifier) @member (generic_name (identifier) @member)]) @chained
[(object_creation_expression initializer: (_ (assignment_expression left: (identifier) @member))) @object
 (implicit_object_creation_expression (initializer_expression (assignment_expression left: (identifier) @member))) @object
 (with_expression . (_) @object (with_initializer . (identifier) @member))
 (attribute name: (_) @object (attribute_argument_list (attribute_argument name: (identifier) @member)))
 (recursive_pattern type: (_) @object (property_pattern_clause (subpattern . (identifier) @member)))
 (method_declaration (explicit_interface_specifier (_) @object) name: (_) @member)
 (property_declaration (explicit_interface_specifier (_) @object) name: (_) @member)]
(recursive_pattern !type (property_pattern_clause (subpattern . (identifier) @member)))
(argument name: (_) @ignore)

[(class_declaration (base_list (_) @base)) (struct_declaration (base_list (_) @base)) (interface_declaration (base_list (_) @base)) (record_declaration (base_list (_) @base))]
[(class_declaration body: (_) @body) (struct_declaration body: (_) @body) (interface_declaration body: (_) @body) (record_declaration body: (_) @body)]
([(class_declaration (modifier) @partial) (struct_declaration (modifier) @partial) (interface_declaration (modifier) @partial) (record_declaration (modifier) @partial)]
  (#eq? @partial "partial"))
[(method_declaration returns: (_) @returns parameters: (_) @parameters) (local_function_statement type: (_) @returns parameters: (_) @parameters)
 (delegate_declaration type: (_) @returns parameters: (_) @parameters) (indexer_declaration type: (_) @returns)
 (constructor_declaration parameters: (_) @parameters) (lambda_expression parameters: (_) @parameters)]
(method_declaration parameters: (_ . (parameter (modifier) @_this type: (_) @extends)) (#eq? @_this "this"))
(parameter_list (parameter type: (_)? @type) @parameter)
(parameter_list (parameter "=") @parameter @optional)
(parameter_list name: (_) @parameter @rest)
(parameter_list . (parameter (modifier) @receiver) @parameter (#eq? @receiver "this"))
(variable_declaration type: (_) @like (variable_declarator "=" (_) @typed))
[(assignment_expression left: (_) @like right: (_) @typed) (property_declaration type: (_) @like value: (_) @typed)]
[(return_statement (_) @returned) (arrow_expression_clause (_) @returned)]

"this" @form.self
"base" @form.super
(invocation_expression function: (_) @function arguments: (_) @arguments) @form.call
(object_creation_expression type: (_) @function arguments: (_)? @arguments) @form.new
(implicit_object_creation_expression) @form.expected
[(cast_expression type: (_) @type) (as_expression right: (_) @type) (default_expression type: (_) @type) (array_creation_expression type: (_) @type)] @form.cast
(generic_name (identifier) @value (type_argument_list) @types) @form.generic
(element_access_expression expression: _ @value subscript: (_) @item) @form.generic
[(member_access_expression name: (_) @value) (qualified_name name: (_) @value) (member_binding_expression name: (_) @value)
 (conditional_access_expression (_) @value .) (parenthesized_expression _ @value . ")") (nullable_type type: (_) @value) (ref_type type: (_) @value)
 (postfix_unary_expression (_) @value) (argument _ @value .) (primary_constructor_base_type type: (_) @value) (alias_qualified_name name: (_) @value)
 (conditional_expression consequence: (_) @value) (conditional_expression alternative: (_) @value) (assignment_expression left: (_) @value)
 (binary_expression left: (_) @value operator: "??")] @form.same
(conditional_access_expression condition: _ @object (_) @region.chained .)
(await_expression (_) @value) @form.await
(array_type type: (_) @item) @form.list
[(null_literal) (argument_list)] @form.none
((predefined_type) @form.literal (#not-eq? @form.literal "object"))
[(string_literal) (interpolated_string_expression) (integer_literal) (typeof_expression)] @form.literal
(implicit_type) @form.unknown
