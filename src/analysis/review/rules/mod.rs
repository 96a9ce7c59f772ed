//! A file for each rule.

mod auto_date_tables;
mod broken_visual;
mod crowded_page;
mod direct_lake_falls_back;
mod direct_lake_on_view;
mod division;
mod duplicate_measure;
mod ended_schedule;
mod evaluateandlog;
mod filter_whole_table;
mod floating_point;
mod hard_coded_guid;
mod hidden_in_mdx;
mod iferror;
mod inactive_relationship;
mod lakehouse_name_mismatch;
mod lowercase_name;
mod many_to_many_both_ways;
mod many_to_many_secured;
mod many_top_n;
mod many_two_way;
mod maybe_missing_source;
mod missing_reference;
mod missing_source;
mod needed_in_mdx;
mod needs_broken;
mod no_date_table;
mod no_description;
mod no_expression;
mod no_format_string;
mod no_source_column;
mod non_integer_key;
mod other_workspace;
mod plus_zero;
mod related_in_column;
mod relationship_types;
mod secret_in_code;
mod secured_userelationship;
mod shows_empty_items;
mod sum_of_text;
mod summarized_number;
mod two_overwriters;
mod unmarked_key;
mod unsorted_month;
mod unused_field;
mod visible_foreign_key;
mod visible_helper_page;

use super::Rule;

/// Within a severity, the more telling come first.
pub const ALL: &[Rule] = &[
    broken_visual::RULE,
    missing_reference::RULE,
    missing_source::RULE,
    needs_broken::RULE,
    no_source_column::RULE,
    no_expression::RULE,
    relationship_types::RULE,
    sum_of_text::RULE,
    needed_in_mdx::RULE,
    direct_lake_on_view::RULE,
    secret_in_code::RULE,
    maybe_missing_source::RULE,
    other_workspace::RULE,
    lakehouse_name_mismatch::RULE,
    hard_coded_guid::RULE,
    ended_schedule::RULE,
    two_overwriters::RULE,
    secured_userelationship::RULE,
    direct_lake_falls_back::RULE,
    auto_date_tables::RULE,
    many_to_many_both_ways::RULE,
    many_to_many_secured::RULE,
    many_two_way::RULE,
    no_date_table::RULE,
    filter_whole_table::RULE,
    iferror::RULE,
    evaluateandlog::RULE,
    related_in_column::RULE,
    division::RULE,
    plus_zero::RULE,
    duplicate_measure::RULE,
    inactive_relationship::RULE,
    unsorted_month::RULE,
    unused_field::RULE,
    crowded_page::RULE,
    many_top_n::RULE,
    visible_helper_page::RULE,
    shows_empty_items::RULE,
    no_description::RULE,
    lowercase_name::RULE,
    summarized_number::RULE,
    floating_point::RULE,
    visible_foreign_key::RULE,
    unmarked_key::RULE,
    non_integer_key::RULE,
    no_format_string::RULE,
    hidden_in_mdx::RULE,
];
