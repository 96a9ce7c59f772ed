//! Spark's columns and pandas's series, as the columns that go into them.

use std::rc::Rc;

use super::Interpreter;
use super::calls::Call;
use super::object::Object;
use crate::analysis::flow::frame::{ColumnUse, Frame, FrameId, Name, Respelling, Selected, Value};
use crate::analysis::template::Template;
use crate::text::is_among;

/// Spark's functions take a string either as a column's name or as itself. These take each as a name.
const ALL_ARE_NAMES: &str = "array arrays_zip array_union array_except array_intersect atan2 coalesce concat corr countDistinct \
    count_distinct covar_pop covar_samp create_map datediff date_diff greatest hash ifnull least levenshtein make_date max_by \
    min_by months_between nanvl nullif nvl pow struct try_divide xxhash64 date_add date_sub add_months";
const ALL_BUT_THE_FIRST: &str = "concat_ws date_trunc format_string locate timestamp_diff timestamp_add";
const NONE_IS_A_NAME: &str = "lit when current_date current_timestamp monotonically_increasing_id row_number rank dense_rank \
    percent_rank ntile cume_dist rand randn input_file_name uuid now";
/// As is every other function that is known to be Spark's.
const THE_FIRST: &str = "approx_count_distinct array_contains array_distinct array_join asc avg base64 bround ceil collect_list \
    collect_set count crc32 date_format day dayofmonth dayofweek dayofyear desc element_at exp explode explode_outer first \
    flatten floor format_number from_json from_unixtime from_utc_timestamp get_json_object hour initcap instr isnan isnull lag \
    last last_day lead length log lower lpad ltrim md5 mean median minute month percentile_approx posexplode quarter \
    regexp_extract regexp_replace rpad rtrim second sha1 sha2 size sort_array split sqrt stddev substring substring_index \
    to_date to_json to_timestamp to_utc_timestamp translate trim trunc try_to_timestamp unix_timestamp upper variance \
    weekofyear window year";
/// Spark's only once they have been imported.
const ALSO_PYTHONS: &str = "abs hash max min pow round sum";

/// Each of a frame's columns in turn, as in a loop over `df.columns`.
#[derive(Clone, PartialEq)]
pub struct EachName {
    pub frame: FrameId,
    pub respellings: Vec<Respelling>,
    pub except: Vec<Name>,
}

impl EachName {
    pub fn of(frame: FrameId) -> Self {
        Self { frame, respellings: Vec::new(), except: Vec::new() }
    }

    pub fn respelt(&self, respelling: Respelling) -> Self {
        const MOST_RESPELLINGS: usize = 50;
        let mut each = self.clone();
        if each.respellings.len() < MOST_RESPELLINGS {
            each.respellings.push(respelling);
        }
        each
    }

    pub fn without(&self, names: Vec<Name>) -> Self {
        Self { except: [self.except.clone(), names].concat(), ..self.clone() }
    }

    pub fn between(&self, prefix: &str, suffix: Option<&str>) -> Object {
        let Some(suffix) = suffix else { return Object::Unknown };
        self.respelt(Respelling::Prefix(prefix.into())).respelt(Respelling::Suffix(suffix.into())).into()
    }
}

impl From<EachName> for Object {
    fn from(each: EachName) -> Self {
        Self::EachName(Rc::new(each))
    }
}

#[derive(Clone, PartialEq)]
pub enum Column {
    /// The name is empty until it is given one.
    One(Name, Value),
    /// `*` or `alias.*`, or what is chosen at run time.
    Several(Selected),
    /// Made from each column in turn. It has that column's name only if `is_named`.
    Each { each: EachName, is_named: bool },
}

impl From<Column> for Object {
    fn from(column: Column) -> Self {
        Self::Column(Rc::new(column))
    }
}

impl From<Selected> for Column {
    fn from(selected: Selected) -> Self {
        match selected {
            Selected::Column(name, value) => Self::One(name, value),
            several => Self::Several(several),
        }
    }
}

/// At the dots that are outside backticks.
pub fn split_name(name: &Template) -> Vec<Template> {
    let mut parts = vec![Template::default()];
    for (index, stretch) in name.split("`").into_iter().enumerate() {
        let is_quoted = index % 2 == 1;
        let mut pieces = if is_quoted { vec![stretch] } else { stretch.split(".") }.into_iter();
        let last = parts.len() - 1;
        parts[last].push(&pieces.next().unwrap_or_default());
        parts.extend(pieces);
    }
    parts
}

impl Column {
    /// What `col` makes of its argument.
    pub fn named(name: &Object, line: usize) -> Self {
        let text = match name {
            Object::Column(column) => return (**column).clone(),
            Object::EachName(each) => return Self::Each { each: (**each).clone(), is_named: true },
            Object::Names(frame) => return Self::Each { each: EachName::of(*frame), is_named: true },
            other => other.literal(),
        };
        let Some(text) = text else { return Self::Several(Selected::Unknown { line }) };
        let mut path: Vec<Name> = split_name(&text.into()).iter().map(|part| part.shown().into()).collect();
        let last = path[path.len() - 1].clone();
        if last.as_str() == "*" {
            path.pop();
            return Self::Several(Selected::Star { frame: None, alias: path.pop() });
        }
        Self::One(last, Value { uses: vec![ColumnUse { frame: None, path }], ..Value::constant(line) })
    }

    pub fn bound_to(self, frame: FrameId) -> Self {
        match self {
            Self::One(name, value) => Self::One(name, value.bound_to(frame)),
            Self::Several(Selected::Star { alias, .. }) => Self::Several(Selected::Star { frame: Some(frame), alias }),
            other => other,
        }
    }

    pub fn value(&self, line: usize) -> Value {
        let all = |frame| Value { uses: vec![ColumnUse { frame, path: Vec::new() }], ..Value::constant(line) };
        match self {
            Self::One(_, value) => value.clone(),
            Self::Several(Selected::Star { frame, .. }) => all(*frame),
            Self::Several(_) => Value::unknown(line),
            Self::Each { each, .. } => all(Some(each.frame)),
        }
    }

    /// What an operator or function makes of its operands, if any is a column.
    pub fn computed<'a>(operands: impl IntoIterator<Item = &'a Object>, code: &str, line: usize) -> Option<Object> {
        let mut columns = Vec::new();
        for operand in operands.into_iter().flat_map(Object::each) {
            if let Object::Column(column) = operand {
                columns.push(&**column);
            }
        }
        if columns.is_empty() {
            return None;
        }
        let mut value = Value::constant(line);
        let mut each_in_turn = None;
        for column in columns {
            match column {
                Self::Each { each, .. } => each_in_turn = Some(each),
                other => value.include(&other.value(line)),
            }
        }
        if let Some(each) = each_in_turn {
            if value.uses.is_empty() {
                return Some(Self::Each { each: each.clone(), is_named: false }.into());
            }
            value.has_unknown = true;
        }
        // Of a long chain of calls, only the head is ever shown.
        const LONGEST_CODE: usize = 2000;
        let has_code_to_show = !value.uses.is_empty() && code.len() < LONGEST_CODE;
        Some(Self::One(Name::default(), if has_code_to_show { value.with_code(code) } else { value }).into())
    }

    pub fn or(&self, other: &Self) -> Self {
        let Self::One(name, value) = self else { return self.clone() };
        let mut value = value.clone();
        value.include(&other.value(value.line));
        Self::One(name.clone(), value)
    }
}

impl<'t> Interpreter<'t> {
    /// `df.name`, or a series of pandas, where a dot is part of the name. It fails if the column is not there.
    pub(super) fn column_of(&mut self, frame: FrameId, name: &str, line: usize) -> Object {
        let value = Value::column(name.into(), line).bound_to(frame);
        self.script.filter(frame, value.clone());
        Column::One(name.into(), value).into()
    }

    /// What a data frame's method selects, where a string is a column's name.
    pub(super) fn selected(&mut self, column: &Object, line: usize) -> Selected {
        match Column::named(column, line) {
            Column::One(name, value) => Selected::Column(name, value),
            Column::Several(several) => several,
            Column::Each { each, is_named: true } => {
                Selected::Star { frame: Some(self.each_column(&each, line)), alias: None }
            }
            Column::Each { .. } => Selected::Unknown { line },
        }
    }

    pub(super) fn each_column(&mut self, each: &EachName, line: usize) -> FrameId {
        let columns = Value::of_columns(each.except.clone(), line).uses;
        let input = self.script.add(Frame::Drop { input: each.frame, columns });
        self.script.add(Frame::Respell { input, respellings: each.respellings.clone(), line })
    }

    /// Where a string is SQL, as in `filter` and `selectExpr`.
    pub(super) fn parsed(&mut self, column: &Object, line: usize) -> Column {
        let Object::Text(texts) = column else { return Column::named(column, line) };
        let mut all = texts
            .iter()
            .flat_map(|text| self.spark.selected(self.script, text, line))
            .map(Column::from)
            .collect::<Vec<_>>()
            .into_iter();
        let first = all.next().unwrap_or(Column::Several(Selected::Unknown { line }));
        all.fold(first, |one, other| one.or(&other))
    }

    /// All that these name or use.
    pub(super) fn value_of_columns(&self, columns: &[Object], line: usize) -> Value {
        let mut value = Value::constant(line);
        for column in columns.iter().filter(|column| !matches!(column, Object::None | Object::Flag(_))) {
            value.include(&Column::named(column, line).value(line));
        }
        value
    }

    pub(super) fn of_all_columns(&self, call: &Call<'t>) -> Object {
        self.computed(call, |_| true)
    }

    /// `is_a_name` says at which places a string names a column.
    fn computed(&self, call: &Call<'t>, is_a_name: impl Fn(usize) -> bool) -> Object {
        let mut operands = vec![call.receiver.clone(), Column::One(Name::default(), Value::constant(call.line)).into()];
        for (position, argument) in call.arguments.iter().enumerate() {
            for value in argument.value.each() {
                let is_text = matches!(value, Object::Text(_) | Object::EachName(_) | Object::Names(_));
                let is_unknown =
                    *value == Object::Unknown && !argument.code.is_literal_expr() && !argument.code.is_unary_op_expr();
                let is_counted_star = call.method == "count" && value.literal() == Some("*");
                if is_a_name(position) && argument.keyword.is_none() && (is_text || is_unknown) && !is_counted_star {
                    operands.push(Column::named(value, call.line).into());
                } else if let Object::Data(data) = value {
                    let uses =
                        data.frames.iter().map(|&frame| ColumnUse { frame: Some(frame), path: Vec::new() }).collect();
                    operands.push(Column::One(Name::default(), Value { uses, ..Value::constant(call.line) }).into());
                } else {
                    operands.push(value.clone());
                }
            }
        }
        Column::computed(&operands, self.source(call.code), self.line(call.code)).unwrap_or_default()
    }

    pub(super) fn column_function(&mut self, call: &Call<'t>) -> Option<Object> {
        if call.owner == "Window" || call.owner.ends_with(".Window") || call.owner == "W" {
            return Some(self.computed(call, |_| call.is("partitionBy orderBy")));
        }
        let imported = if call.owner.is_empty() { self.spark_functions.get(call.method).copied() } else { None };
        let name = imported.unwrap_or(call.method);
        let is_listed = [ALL_ARE_NAMES, ALL_BUT_THE_FIRST, NONE_IS_A_NAME, THE_FIRST, "col column expr broadcast"]
            .iter()
            .any(|names| is_among(name, names));
        let is_sparks = if call.owner.is_empty() {
            imported.is_some()
                || if is_among(name, ALSO_PYTHONS) { self.spark_functions.contains_key("*") } else { is_listed }
        } else {
            self.spark_modules.contains(call.owner) && self.get(call.owner).is_none()
        };
        if !is_sparks || name.ends_with("udf") {
            return None;
        }
        Some(match name {
            "col" | "column" => Column::named(call.value(0), call.line).into(),
            "expr" => self.parsed(call.value(0), call.line).into(),
            "broadcast" => call.value(0).clone(),
            _ if is_among(name, ALL_ARE_NAMES) => self.of_all_columns(call),
            _ if is_among(name, ALL_BUT_THE_FIRST) => self.computed(call, |position| position > 0),
            _ if is_among(name, NONE_IS_A_NAME) => self.computed(call, |_| false),
            _ => self.computed(call, |position| position == 0),
        })
    }

    pub(super) fn column_method(&mut self, column: &Column, call: &Call<'t>) -> Object {
        let computed = self.computed(call, |_| call.is("partitionBy orderBy"));
        match (call.method, column, call.value(0)) {
            ("alias" | "name", Column::Each { each, .. }, Object::EachName(named)) => {
                let each = EachName { respellings: named.respellings.clone(), ..each.clone() };
                Column::Each { each, is_named: true }.into()
            }
            ("alias" | "name", _, name) => match name.literal() {
                Some(name) => Column::One(name.into(), column.value(call.line)).into(),
                None => Column::Several(Selected::Unknown { line: call.line }).into(),
            },
            // A cast keeps the name.
            ("cast" | "try_cast" | "astype", Column::One(name, _), _) => {
                Column::One(name.clone(), Column::named(&computed, call.line).value(call.line)).into()
            }
            ("cast" | "try_cast" | "astype", ..) => call.receiver.clone(),
            ("tolist" | "to_list" | "unique", Column::One(_, value), _) => {
                Object::data(value.uses.iter().filter_map(|used| used.frame).collect(), "its rows are built in Python")
            }
            _ => computed,
        }
    }
}
