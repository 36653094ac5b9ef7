(mod_item body: (_)) @scope.module @sealed
(enum_item name: (_) @base body: (_ (enum_variant) @scope.class))
[(struct_item) (enum_item) (union_item)] @scope.class
(trait_item) @scope.class @trait
(impl_item type: (_) @owner) @scope.class
[(function_item) (function_signature_item) (closure_expression) (function_type)] @scope.function
[(block) (if_expression) (while_expression) (for_expression) (match_arm) (type_item)] @scope.block

(use_declaration argument: [(identifier) @name @value (scoped_identifier name: (identifier) @name @value)]) @define.import
(use_list [(identifier) @name @value (scoped_identifier name: (identifier) @name @value)] @define.import)
(scoped_use_list path: [(identifier) @name @value (scoped_identifier name: (_) @name @value)] list: (_ (self))) @define.import
[(use_as_clause path: (_) @value alias: (_) @name) (extern_crate_declaration name: (_) @value alias: (_) @name)] @define.import
(extern_crate_declaration name: (_) @name @value !alias) @crate @define.import
(use_wildcard (_) @value) @define.star
(scoped_use_list path: (_) @value list: (_ (use_wildcard . "*"))) @define.star
(mod_item name: (_) @name) @define.module
[(struct_item name: (_) @name) (enum_item name: (_) @name) (union_item name: (_) @name) (trait_item name: (_) @name) (enum_variant name: (_) @name)] @define.class
(type_item name: (_) @name type: (_) @value) @define.alias
[(type_parameter name: (_) @name) (associated_type name: (_) @name)] @define.generic
(where_predicate left: (type_identifier) @name bounds: (_ (_) @type)) @define.narrowed
[(function_item name: (_) @name) (function_signature_item name: (_) @name)] @define.function
(macro_definition name: (_) @name) @define.macro
[(const_item name: (_) @name type: (_) @type) (static_item name: (_) @name type: (_) @type) (const_parameter name: (_) @name type: (_) @type)] @define.variable
(field_declaration name: (_) @name type: (_) @type) @define.field
(parameter pattern: (_) @pattern type: (_) @type) @define.local
(closure_parameters [(identifier) (tuple_pattern) (reference_pattern) (struct_pattern) (mut_pattern)] @pattern @define.parameter)
(let_declaration pattern: (_) @pattern type: (_) @type) @define.local
[(let_declaration pattern: (_) @pattern value: (_)? @value) (let_condition pattern: (_) @pattern value: (_) @value)] @define.local
(for_expression pattern: (_) @pattern value: (_) @each @define.local)
(match_expression value: (_) @value body: (_ (match_arm pattern: (_ . (_) @pattern @define.local))))
(closure_expression body: (_) @define.result)

; --- On demand
(use_declaration) @region.import
(scoped_use_list path: (_) @object list: (_) @region.prefixed)
[(token_tree) (token_tree_pattern)] @region.doubtful
(attribute arguments: (_) @region.attribute)
(macro_rule) @region.template
(field_pattern ["ref" (mutable_specifier)] name: (shorthand_field_identifier) @region.doubtful)
(arguments (assignment_expression left: (identifier) @ignore)) ; a format macro's named argument
[(lifetime (identifier) @ignore) (label (identifier) @ignore)]
(token_tree [(identifier) (self) (metavariable)] @object @loose . "." . (identifier) @member)
(token_tree "." . (identifier) @member)
[(token_tree "." . (identifier) @want.method . (token_tree "(")) (token_tree "fn" . (identifier) @want.method)]
(token_tree [(identifier) (metavariable) (crate) (super)] @object . "::" . (identifier) @member)
(token_tree (identifier) @want.type . "::" . (identifier))
(token_tree (identifier) @_name . "!" . (identifier) @want.macro (#eq? @_name "macro_rules"))
(macro_invocation macro: [(identifier) @want.macro (scoped_identifier name: (_) @want.macro)])
(type_identifier) @want.type
[(scoped_identifier path: [(identifier) @want.type (scoped_identifier name: (_) @want.type)])
 (scoped_type_identifier path: [(identifier) @want.type (scoped_identifier name: (_) @want.type)])
 (scoped_use_list path: [(identifier) @want.type (scoped_identifier name: (_) @want.type)])
 (use_wildcard [(identifier) @want.type (scoped_identifier name: (_) @want.type)])]
(call_expression function: [(field_expression field: (_) @want.method) (generic_function function: (field_expression field: (_) @want.method))])
(call_expression function: [(identifier) @want.value (scoped_identifier name: (_) @want.value)])
(scoped_identifier name: (_) @want.path)
[(field_identifier) (shorthand_field_identifier)] @want.field
(shorthand_field_initializer (identifier) @want.field)
(field_expression value: (_) @object field: (field_identifier) @member @value) @form.same
(scoped_identifier path: (_) @value name: (super)) @form.above
(scoped_identifier path: (_) @object name: (identifier) @member @value) @form.same
(scoped_identifier !path name: (_) @value) @form.same
(scoped_type_identifier path: (_) @object name: (_) @member @value) @form.same
(struct_expression name: (_) @object body: (_ [(field_initializer field: (_) @member) (shorthand_field_initializer (identifier) @member @shorthand)]))
(struct_pattern type: (_) @object (field_pattern name: [(field_identifier) @member (shorthand_field_identifier) @member @shorthand]))
(type_binding name: (_) @member)

[(impl_item trait: (_) @base) (trait_item bounds: (_ (_) @base))]
[(struct_item body: (ordered_field_declaration_list type: (_) @field)) (enum_variant body: (ordered_field_declaration_list type: (_) @field))]
[(type_parameter bounds: (_ (_) @bound)) (associated_type bounds: (_ (_) @bound))]
[(function_item parameters: (_) @parameters return_type: (_)? @returns) (function_signature_item parameters: (_) @parameters return_type: (_)? @returns)
 (closure_expression parameters: (_) @parameters return_type: (_)? @returns) (function_type parameters: (_) @parameters return_type: (_)? @returns)]
(parameters (parameter type: (_) @type) @parameter)
(parameters [(type_identifier) (reference_type) (generic_type) (primitive_type)] @type @parameter)
(closure_parameters (_) @parameter)

((metavariable) @form.root (#eq? @form.root "$crate"))
(metavariable) @form.substituted
(crate) @form.root
(super) @form.above
(self) @form.self
([(identifier) (type_identifier)] @form.self (#eq? @form.self "Self"))
((identifier) @form.none (#eq? @form.none "None"))
(field_expression value: (_) @value field: (integer_literal) @position) @form.item
((call_expression function: (field_expression value: (_) @value field: (_) @_name) arguments: (_) @_none) @form.same (#eq? @_name "clone") (#eq? @_none "()"))
((call_expression function: (generic_function function: (field_expression field: (_) @_name) type_arguments: (_ . (_) @type))) @form.cast (#eq? @_name "collect"))
((call_expression function: (generic_function function: (field_expression field: (_) @_name) type_arguments: (_ . (_) @item))) @form.list (#eq? @_name "parse"))
(call_expression function: (_) @function arguments: (_) @arguments) @form.call
[(struct_expression name: (_) @type) (type_cast_expression type: (_) @type) (qualified_type alias: (_) @type)] @form.cast
[(generic_type type: (_) @value type_arguments: (_) @types) (generic_type_with_turbofish type: (_) @value type_arguments: (_) @types)
 (generic_function function: (_) @value type_arguments: (_) @types)] @form.generic
(index_expression . (_) @value (range_expression)) @form.same
(index_expression . (_) @value (_) @item) @form.generic
[(reference_type type: (_) @value) (pointer_type type: (_) @value) (dynamic_type trait: (_) @value) (abstract_type trait: (_) @value) (bracketed_type (_) @value)
 (reference_expression value: (_) @value) (unary_expression "*" (_) @value) (parenthesized_expression (_) @value) (type_binding type: (_) @value)
 (block (_) @value .) (unsafe_block (_) @value) (else_clause (_) @value) (expression_statement . (_) @value .)
 (if_expression consequence: (_) @value) (if_expression alternative: (_) @value) (match_expression body: (_ (match_arm value: (_) @value)))] @form.same
(bounded_type (_) @value) @form.both
(await_expression (_) @value) @form.await
(try_expression (_) @value) @form.unwrap
[(array_type element: (_) @item) (array_expression . (_) @item)] @form.list
[(tuple_type (_) @item) (tuple_expression (_) @item)] @form.tuple
[(return_expression) (continue_expression) (break_expression)] @form.none
(lifetime) @form.lifetime
[(primitive_type) (string_literal) (integer_literal) (char_literal) (range_expression)] @form.literal

((identifier) @pattern.none (#match? @pattern.none "^[A-Z]"))
[(scoped_identifier) (range_pattern) (macro_invocation)] @pattern.none
[(tuple_pattern (remaining_field_pattern)) (tuple_struct_pattern (remaining_field_pattern) . (_))] @pattern.shifted
(tuple_pattern [(_) "_"] @inner) @pattern.tuple
(tuple_struct_pattern type: (_) @selector "(" [(_) "_"] @inner) @pattern.variant
(struct_pattern (field_pattern) @inner) @pattern.same
(field_pattern name: (_) @selector pattern: (_) @inner) @pattern.field
(field_pattern name: (shorthand_field_identifier) @selector @inner) @pattern.field
[(struct_pattern) (tuple_struct_pattern)] @pattern.none
[(ref_pattern (_) @inner) (mut_pattern (_) @inner) (reference_pattern (_) @inner) (or_pattern (_) @inner) (captured_pattern (_) @inner)] @pattern.same
