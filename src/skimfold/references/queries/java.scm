[(class_declaration body: (_) @body) (interface_declaration body: (_) @body) (enum_declaration body: (_) @body)
 (record_declaration body: (_) @body) (annotation_type_declaration body: (_) @body)] @scope.class
(object_creation_expression type: (_) @base (class_body) @scope.class)
(enum_declaration name: (_) @base body: (_ (enum_constant body: (_) @scope.class)))
[(constructor_declaration) (compact_constructor_declaration)] @scope.function @constructor
[(method_declaration) (lambda_expression) (annotation_type_element_declaration)] @scope.function
[(block) (for_statement) (enhanced_for_statement) (catch_clause) (try_with_resources_statement) (switch_block) (switch_rule)] @scope.block

(import_declaration (_) @value (asterisk)) @define.star
(import_declaration (scoped_identifier name: (_) @name @value) .) @define.import
[(class_declaration name: (_) @name) (interface_declaration name: (_) @name) (enum_declaration name: (_) @name)
 (record_declaration name: (_) @name) (annotation_type_declaration name: (_) @name)] @define.class
(type_parameter (type_identifier) @name) @define.generic
[(method_declaration name: (_) @name) (annotation_type_element_declaration name: (_) @name)] @define.function
(enum_declaration name: (_) @type body: (_ (enum_constant name: (_) @name) @define.variable))
[(field_declaration type: (_) @type declarator: (_ name: (_) @name) @define.variable)
 (constant_declaration type: (_) @type declarator: (_ name: (_) @name) @define.variable)]
(record_declaration parameters: (_ (formal_parameter type: (_) @type name: (_) @name) @define.component))
(formal_parameter type: (_) @type name: (_) @name) @define.parameter
(spread_parameter (_) @type @rest . (variable_declarator name: (_) @name)) @define.parameter
(lambda_expression parameters: [(identifier) @name @define.parameter (inferred_parameters (identifier) @name @define.parameter)])
(local_variable_declaration type: (_) @_type declarator: (_ name: (_) @name @define.local value: (_) @value) (#eq? @_type "var"))
(local_variable_declaration type: (_) @type declarator: (_ name: (_) @name @define.local))
(enhanced_for_statement type: (_) @_type name: (_) @name value: (_) @each @define.local (#eq? @_type "var"))
(enhanced_for_statement type: (_) @type name: (_) @name value: (_) @define.local)
(resource type: (_) @_type name: (_) @name value: (_) @value (#eq? @_type "var")) @define.local
[(resource type: (_) @type name: (_) @name) (catch_formal_parameter (catch_type) @type name: (_) @name)
 (instanceof_expression right: (_) @type name: (_) @name) (type_pattern (_) @type . (identifier) @name)
 (record_pattern_component (_) @type . (identifier) @name)] @define.local
(lambda_expression body: (expression) @define.result)

; --- On demand
(program (package_declaration [(identifier) (scoped_identifier)] @namespace))
[(package_declaration) (module_declaration)] @region.ignored
(import_declaration) @region.import
[(labeled_statement (identifier) @ignore) (break_statement (identifier) @ignore) (continue_statement (identifier) @ignore)]
(type_identifier) @want.type
[(constructor_declaration name: (_) @want.type @region.definition) (compact_constructor_declaration name: (_) @want.type @region.definition)
 (annotation name: (identifier) @want.type) (marker_annotation name: (identifier) @want.type)]
(method_invocation name: (_) @want.method)
(method_invocation object: (_) @object name: (_) @member)
(method_reference . (_) @object (identifier) @member @want.method .)
(annotation name: (_) @object arguments: (_ (element_value_pair key: (_) @member @want.method)))
(switch_expression condition: (_) @object body: (_ (_ (switch_label (identifier) @label))))
(field_access object: (_) @type field: (this)) @form.cast
(field_access object: (_) @object field: (identifier) @member @value) @form.same
(scoped_identifier scope: (_) @object name: (_) @member @value) @form.same
(scoped_type_identifier . (_) @object (type_identifier) @member @value .) @form.same
(import_declaration (scoped_identifier name: (_) @want.any))
(identifier) @want.field

[(class_declaration [(superclass (_) @base) (super_interfaces (_ (_) @base))]) (interface_declaration (extends_interfaces (_ (_) @base)))
 (enum_declaration (super_interfaces (_ (_) @base))) (record_declaration (super_interfaces (_ (_) @base)))]
(type_parameter (type_bound (_) @bound))
[(method_declaration type: (_) @returns parameters: (_) @parameters) (constructor_declaration parameters: (_) @parameters) (lambda_expression parameters: (_) @parameters)]
(formal_parameters (formal_parameter type: (_) @type) @parameter)
(formal_parameters (spread_parameter) @parameter @rest)
(inferred_parameters (identifier) @parameter)
[(local_variable_declaration type: (_) @like declarator: (_ value: (_) @typed)) (field_declaration type: (_) @like declarator: (_ value: (_) @typed))]
(return_statement (_) @returned)

(this) @form.self
(super) @form.super
(method_invocation name: (_) @function arguments: (_) @arguments) @form.call
(object_creation_expression type: (_) @function arguments: (_) @arguments) @form.new
(cast_expression type: (_) @type) @form.cast
(generic_type . (_) @value (type_arguments) @types) @form.generic
(array_access array: (_) @value index: (_) @item) @form.generic
[(parenthesized_expression (_) @value) (ternary_expression consequence: (_) @value) (ternary_expression alternative: (_) @value)
 (assignment_expression left: (_) @value) (catch_type (_) @value) (wildcard "extends" (_) @value .) (annotated_type (_) @value .)] @form.same
[(array_type element: (_) @item) (array_creation_expression type: (_) @item)] @form.list
(null_literal) @form.none
[(string_literal) (class_literal) (integral_type) (floating_point_type) (boolean_type)] @form.literal
