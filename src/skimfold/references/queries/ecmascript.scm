; What JavaScript and TypeScript share.
[(class_declaration body: (_) @body) (class body: (_) @body)] @scope.class
(object) @scope.class @inline
(assignment_expression
  left: (member_expression object: (member_expression object: (_) @owner property: (_) @_name))
  right: (function_expression) @scope.function
  (#eq? @_name "prototype"))
[(function_declaration) (generator_function_declaration) (function_expression) (generator_function) (method_definition)] @scope.function @rebinds
(arrow_function) @scope.function
[(statement_block) (for_statement) (for_in_statement) (catch_clause) (switch_body)] @scope.block

(import_statement (import_clause (identifier) @name @default @define.import) source: (_ (string_fragment) @source))
(import_statement (import_clause (namespace_import (identifier) @name) @define.import) source: (_ (string_fragment) @source))
(import_statement
  (import_clause (named_imports [(import_specifier name: (_) @imported alias: (_) @name) (import_specifier name: (_) @name @imported !alias)] @define.import))
  source: (_ (string_fragment) @source))
(export_statement
  (export_clause [(export_specifier name: (_) @imported alias: (_) @name) (export_specifier name: (_) @name @imported !alias)] @define.export)
  source: (_ (string_fragment) @source))
(export_statement (export_clause [(export_specifier name: (_) @value alias: (_) @name) (export_specifier name: (_) @name @value !alias)] @define.export) !source)
(export_statement (namespace_export (identifier) @name) @define.export source: (_ (string_fragment) @source))
(export_statement "*" @onward source: (_ (string_fragment) @source)) @define.star
(export_statement "default" @name [declaration: (_ name: (_) @value) value: (_) @value]) @define.export

; CommonJS
(variable_declarator
  name: [(identifier) @name
         (object_pattern [(shorthand_property_identifier_pattern) @name @imported (pair_pattern key: (_) @imported value: (identifier) @name)])]
  value: [(call_expression function: (_) @_name arguments: (_ . (string (string_fragment) @source)))
          (await_expression (call_expression function: (_) @_name arguments: (_ . (string (string_fragment) @source))))]
  (#any-of? @_name "require" "import")) @define.import
(assignment_expression
  left: (member_expression) @_name
  right: (object [(shorthand_property_identifier) @name @value (pair key: (property_identifier) @name value: (_) @value) (method_definition name: (_) @name) @value] @define.export)
  (#eq? @_name "module.exports"))
(assignment_expression
  left: (member_expression property: (_) @name) @_name
  right: [(identifier) (member_expression) (new_expression) (call_expression) (class) (function_expression) (arrow_function) (assignment_expression)] @value
  (#eq? @_name "module.exports")) @define.export
(assignment_expression left: (member_expression object: (_) @_name property: (_) @name) right: (_) @value (#any-of? @_name "exports" "module.exports")) @define.export
(assignment_expression
  left: (member_expression object: (member_expression object: (_) @owner property: (_) @_name) property: (_) @name)
  right: (_) @value
  (#eq? @_name "prototype")) @define.variable

[(function_declaration name: (_) @name) (generator_function_declaration name: (_) @name)] @define.function
[(function_expression name: (_) @name) (generator_function name: (_) @name)] @value @define.variable
(method_definition "get" name: (_) @name) @define.property
(method_definition name: (_) @name) @define.function
[(class_declaration name: (_) @name) (class name: (_) @name)] @define.class
(pair key: (property_identifier) @name value: (_) @value) @define.variable
(shorthand_property_identifier) @name @value @define.variable
(lexical_declaration [(variable_declarator name: (_) @pattern value: (_) @value) (variable_declarator name: (_) @name @unset !value)] @define.variable)
(variable_declaration [(variable_declarator name: (_) @pattern value: (_) @value) (variable_declarator name: (_) @name @unset !value)] @define.hoisted)
(for_in_statement kind: _ left: (_) @pattern "of" right: (_) @each @define.variable)
(for_in_statement kind: _ left: (_) @pattern @define.variable)
(catch_clause parameter: (_) @pattern @define.variable)
(arrow_function parameter: (_) @name @define.parameter)
(assignment_expression left: (identifier) @name right: (_) @value) @define.assigned

(return_statement (_) @define.result)
(arrow_function body: (expression) @define.result)
(if_statement
  condition: (_ (binary_expression left: (identifier) @name operator: "instanceof" right: (_) @type))
  consequence: (_) @within) @define.narrowed

; --- On demand
(member_expression object: (_) @object property: (_) @member @value) @form.same
(object [(pair key: (property_identifier) @key) (method_definition name: (property_identifier) @key) (shorthand_property_identifier) @key @shorthand]) @literal
(object_pattern
  [(pair_pattern key: (property_identifier) @member)
   (shorthand_property_identifier_pattern) @member @shorthand
   (object_assignment_pattern left: (shorthand_property_identifier_pattern) @member @shorthand)]) @object
[(import_statement) (export_statement (export_clause)) (export_statement value: (identifier))] @region.import
(export_statement declaration: (_) @region.exported)
[(subscript_expression object: (_) @object index: (string) @region.naming) (binary_expression left: (string) @region.naming operator: "in" right: (_) @object)]
(object (pair key: (string) @region.naming)) @literal
(call_expression function: (member_expression property: (_) @_name) arguments: (_ . (_) @object . (string) @region.naming) (#any-of? @_name "spyOn" "stub" "spy" "hasOwn"))

(pair key: (property_identifier) @entry value: (_) @typed)
(method_definition name: (property_identifier) @entry) @typed
(assignment_expression left: (_) @like right: (_) @typed)
(array (_) @element) @container
(return_statement (_) @returned)
(arrow_function body: (expression) @returned)
[(function_declaration parameters: (_) @parameters) (function_expression parameters: (_) @parameters) (method_definition parameters: (_) @parameters)
 (arrow_function parameters: (_) @parameters) (generator_function_declaration parameters: (_) @parameters)]

(this) @form.self
(super) @form.super
((call_expression function: (_) @_name arguments: (_ . (string (string_fragment) @source))) @form.module (#any-of? @_name "require" "import"))
(call_expression function: (_) @function arguments: (_) @arguments) @form.call
(new_expression constructor: (_) @function arguments: (_)? @arguments) @form.new
(subscript_expression object: (_) @value index: (_) @item) @form.generic
[(parenthesized_expression (_) @value) (assignment_expression right: (_) @value)
 (ternary_expression consequence: (_) @value) (ternary_expression alternative: (_) @value)
 (binary_expression left: (_) @value operator: ["||" "??"]) (binary_expression operator: ["||" "??" "&&"] right: (_) @value)] @form.same
(await_expression (_) @value) @form.await
(spread_element (_) @value) @form.unwrap
(array (_) @item) @form.list
[(null) (undefined)] @form.none
[(string) (template_string) (number) (regex) (true) (false) (array)] @form.literal

(object_pattern (_) @inner) @pattern.fields
(pair_pattern key: (_) @selector value: (_) @inner) @pattern.field
(shorthand_property_identifier_pattern) @selector @pattern.field
((array_pattern) @pattern.shifted (#match? @pattern.shifted "[\\[,]\\s*,"))
(array_pattern (_) @inner) @pattern.tuple
[(assignment_pattern left: (_) @inner) (object_assignment_pattern left: (_) @inner)] @pattern.same
[(member_expression) (subscript_expression)] @pattern.none
