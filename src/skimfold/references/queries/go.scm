(type_spec type: (interface_type)) @scope.class @interface
(type_spec) @scope.class
[(field_declaration type: (struct_type) @scope.class) (var_spec type: (struct_type) @scope.class) (slice_type element: (struct_type) @scope.class)
 (composite_literal type: (struct_type) @scope.class) (pointer_type (struct_type) @scope.class) (map_type value: (struct_type) @scope.class)
 (array_type element: (struct_type) @scope.class) (parameter_declaration type: [(struct_type) (interface_type)] @scope.class)
 (type_assertion_expression type: (interface_type) @scope.class @interface) (type_case type: (interface_type) @scope.class @interface)]
[(function_declaration) (method_declaration) (func_literal) (method_elem) (function_type)] @scope.function
[(block) (if_statement) (for_statement) (expression_switch_statement) (type_switch_statement)
 (expression_case) (type_case) (default_case) (communication_case)] @scope.block

(import_spec name: (package_identifier) @name path: (_ (_) @source)) @define.import
(import_spec !name path: (_ (_) @name @source)) @define.import
(import_spec name: (dot) path: (_ (_) @source)) @define.star
(type_spec name: (_) @name) @define.class
(type_alias name: (_) @name type: (_) @value) @define.alias
(type_parameter_declaration name: (_) @name) @define.generic
(method_declaration receiver: (_ (parameter_declaration type: [(generic_type type_arguments: (_ (_ (type_identifier) @name @define.generic)))
  (pointer_type (generic_type type_arguments: (_ (_ (type_identifier) @name @define.generic))))])))
[(function_declaration name: (_) @name) (method_elem name: (_) @name)] @define.function
(method_declaration receiver: (_ (parameter_declaration type: (_) @owner)) name: (_) @name) @define.function
(field_declaration name: (_) @name type: (_) @type) @define.variable
; An embedded field goes by the name of its type.
(field_declaration !name type: [(type_identifier) @name @value (qualified_type name: (_) @name @value) (generic_type type: (type_identifier) @name @value)]) @define.import
(parameter_declaration name: (_) @name type: (_) @type @define.local)
(variadic_parameter_declaration name: (_) @name type: (_) @type @rest @define.local)
(source_file [(var_declaration [(var_spec name: (_) @name type: (_) @type) @define.variable (var_spec_list (var_spec name: (_) @name type: (_) @type) @define.variable)])
              (const_declaration (const_spec name: (identifier) @name type: (_) @type) @define.variable)])
(source_file [(var_declaration [(var_spec name: (_) @name value: (_ . (_) @value .)) @define.variable (var_spec_list (var_spec name: (_) @name value: (_ . (_) @value .)) @define.variable)])])
(source_file [(var_declaration [(var_spec name: (_) @name) @define.variable (var_spec_list (var_spec name: (_) @name) @define.variable)])
              (const_declaration (const_spec (identifier) @name) @define.variable)])
(var_spec name: (_) @name type: (_) @type) @define.local
(var_spec . name: (_) @name . value: (_ . (_) @value .)) @define.local
[(var_spec name: (_) @name) (const_spec (identifier) @name)] @define.local
[(short_var_declaration left: (_) @pattern right: (_) @value) (receive_statement left: (_) @pattern ":=" right: (_) @value)] @define.local
(range_clause left: (_ (_) . (identifier) @name) ":=" right: (_) @each) @define.local
(range_clause left: (_ . (identifier) @name) ":=") @define.local
(type_switch_statement alias: (_ (identifier) @name) value: (_) @value @define.local)
(type_switch_statement alias: (_ (identifier) @name) (type_case . type: (_) @type . (statement_list) @within) @define.narrowed)

; --- On demand
(source_file (package_clause (_) @namespace))
(package_clause) @region.ignored
(import_declaration) @region.import
(selector_expression operand: (_) @object field: (_) @member @value) @form.same
(qualified_type package: (_) @object name: (_) @member @value) @form.same
(literal_value (keyed_element key: (_ (identifier) @label))) @literal
(composite_literal type: (_) @like body: (_) @typed)
(literal_value [(literal_element (literal_value) @element) (keyed_element value: (_ (literal_value) @element))]) @container

(type_spec type: [(struct_type (_ (field_declaration !name type: (_) @base))) (interface_type (type_elem . (_) @base .))])
(type_spec type: [(type_identifier) (qualified_type) (generic_type) (slice_type) (array_type) (map_type) (pointer_type)] @base)
(struct_type (_ (field_declaration !name type: (_) @base)))
(type_parameter_declaration type: (_ (_) @bound))
[(function_declaration parameters: (_) @parameters result: (_)? @returns) (method_declaration parameters: (_) @parameters result: (_)? @returns)
 (func_literal parameters: (_) @parameters result: (_)? @returns) (method_elem parameters: (_) @parameters result: (_)? @returns)
 (function_type parameters: (_) @parameters result: (_)? @returns)]
(parameter_list (parameter_declaration type: (_) @type) @parameter)
(parameter_list (variadic_parameter_declaration type: (_) @type) @parameter @rest)

((call_expression function: (identifier) @_name arguments: (_ . (_) @type)) @form.cast (#any-of? @_name "new" "make"))
(call_expression function: (_) @function type_arguments: (_)? @types arguments: (_) @arguments) @form.call
[(composite_literal type: (_) @type) (type_assertion_expression type: (_) @type) (type_conversion_expression type: (_) @type)] @form.cast
(generic_type type: (_) @value type_arguments: (_) @types) @form.generic
(index_expression operand: (_) @value index: (_) @item) @form.generic
(unary_expression operator: "<-" operand: (_) @value) @form.unwrap
[(unary_expression operator: ["&" "*"] operand: (_) @value) (parenthesized_expression (_) @value) (parenthesized_type (_) @value)
 (pointer_type (_) @value) (slice_expression operand: (_) @value) (type_elem . (_) @value .) (expression_list . (_) @value .)
 (parameter_list . (parameter_declaration type: (_) @value) .)] @form.same
[(expression_list (_) @item) (parameter_list (parameter_declaration type: (_) @item))] @form.tuple
[(slice_type element: (_) @item) (array_type element: (_) @item) (implicit_length_array_type element: (_) @item) (channel_type value: (_) @item)] @form.list
(map_type (_) @item) @form.map
(nil) @form.none
[(interpreted_string_literal) (raw_string_literal) (int_literal) (float_literal)] @form.literal
(expression_list (_) @inner) @pattern.results
