; --- On demand
([(jsx_opening_element name: (identifier) @ignore) (jsx_closing_element name: (identifier) @ignore) (jsx_self_closing_element name: (identifier) @ignore)]
  (#match? @ignore "^[a-z]"))
[(jsx_opening_element name: (_) @component attribute: (jsx_attribute . (property_identifier) @key))
 (jsx_self_closing_element name: (_) @component attribute: (jsx_attribute . (property_identifier) @key))]
(jsx_attribute . (property_identifier) @entry (jsx_expression (_) @typed))
