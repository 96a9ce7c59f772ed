//! The frames of pandas, as far as they are as simple as Spark's.

use std::rc::Rc;

use super::Interpreter;
use super::calls::Call;
use super::columns::Column;
use super::frames::Grouped;
use super::object::Object;
use crate::analysis::flow::frame::{Frame, FrameId, Name, Selected, Value};
use crate::analysis::flow::script::Mode;

const KEEP_THE_COLUMNS: &str = "copy reset_index head tail sample dropna drop_duplicates fillna ffill bfill astype replace \
    sort_values sort_index round convert_dtypes infer_objects where set_index explode to_pandas to_arrow";
const ONLY_LOOK: &str = "info describe isna isnull nunique count";
const AGGREGATES: &str = "sum mean min max count nunique first last median std";
/// Of pandas and Polars.
const READERS: &str = "read_csv read_parquet read_excel read_json read_xml scan_parquet scan_csv read_delta scan_delta";
const WRITERS: &str = "to_csv to_parquet to_excel to_json write_delta write_parquet write_csv";

impl<'t> Interpreter<'t> {
    pub(super) fn pandas_function(&mut self, call: &Call<'t>) -> Option<Object> {
        let line = call.line;
        let first = call.value(0);
        let frame = match (call.method, first) {
            // It reads what was fetched or opened before.
            (_, Object::Data(data)) if call.is(READERS) => self.script.either(data.frames.clone()),
            _ if call.is(READERS) => self.read_paths(call.arguments.first(), call),
            _ if call.is(WRITERS) => {
                let frame = self.frame_of(&call.receiver, line);
                return Some(self.pandas_method(frame, call));
            }
            ("write_deltalake", _) => {
                let frame = self.frame_of(call.value_of("data", 1), line);
                self.write_paths(call.get("table_or_uri", 0), frame, Mode::Replace, call);
                return Some(Object::None);
            }
            ("from_pandas", Object::Pandas(frame)) => *frame,
            ("DataFrame" | "json_normalize", _) => {
                self.rows_built_in_python(call, call.value_of("columns", usize::MAX))
            }
            ("concat", Object::List(list)) if list.values.iter().any(|it| matches!(it, Object::Pandas(_))) => {
                let inputs = list.values.iter().map(|frame| self.frame_of(frame, line)).collect();
                self.script.either(inputs)
            }
            ("merge", Object::Pandas(left)) => self.merge_frames(*left, call.value_of("right", 1), call),
            _ => return None,
        };
        Some(Object::Pandas(frame))
    }

    pub(super) fn pandas_element(&mut self, frame: FrameId, key: &Object, line: usize) -> Object {
        if let Some(name) = key.literal() {
            return self.column_of(frame, name, line);
        }
        Object::Pandas(match (key, key.names()) {
            (_, Some(names)) => self.script.keep(frame, names, line),
            (Object::Column(condition), _) => self.script.filter(frame, condition.value(line)),
            (Object::EachName(_), _) => return Column::named(key, line).into(),
            (Object::Text(_) | Object::Unknown, _) => return Column::One(Name::default(), Value::unknown(line)).into(),
            _ => self.script.some_of(frame, line),
        })
    }

    /// `df[key] = value`, where `loc` has a condition before the name.
    pub(super) fn set_series(&mut self, input: FrameId, key: &Object, series: &Object, line: usize) -> FrameId {
        let Some(name) = key.each().last().and_then(Object::literal) else { return input };
        let mut value = match series {
            Object::Column(column) => column.value(line),
            Object::Data(_) | Object::Pandas(_) => Value::unknown(line),
            _ => Value::constant(line),
        };
        if let [Object::Column(condition), _] = key.each() {
            value.include(&condition.value(line));
        }
        self.script.add(Frame::Set { input, name: name.into(), value })
    }

    pub(super) fn pandas_method(&mut self, input: FrameId, call: &Call<'t>) -> Object {
        let line = call.line;
        let columns = match call.named("columns") {
            Some(columns) => &columns.value,
            None if call.named("axis").is_some() => call.value(0),
            None => &Object::None,
        };
        let changed = match call.method {
            _ if call.is(ONLY_LOOK) => return Object::Unknown,
            _ if call.is(WRITERS) => {
                let path = call.positional().next().or(call.named("path")).or(call.named("path_or_buf"));
                self.write_paths(path, input, Mode::Replace, call);
                return if path.is_some() { Object::None } else { Object::drawn_from([&Object::Pandas(input)]) };
            }
            "to_spark" => return Object::Frame(input),
            "groupby" => {
                let Some(keys) = call.value_of("by", 0).names() else { return Object::drawn_from([&call.receiver]) };
                let keys =
                    keys.into_iter().map(|key| Selected::Column(key.clone(), Value::column(key, line))).collect();
                return Object::Grouped(Rc::new(Grouped {
                    input,
                    keys,
                    pivot: None,
                    chosen: Vec::new(),
                    is_pandas: true,
                }));
            }
            _ if call.is(KEEP_THE_COLUMNS) => Some(self.naming(
                input,
                call.named("subset").or(call.named("by")).map_or(&Object::None, |it| &it.value),
                line,
            )),
            "query" => {
                let condition = self.parsed(call.value(0), line).value(line);
                Some(self.script.filter(input, condition))
            }
            "rename" => self.renamed(input, columns, line),
            "drop" if *columns == Object::None => Some(input),
            "drop" => columns
                .names()
                .map(|names| self.script.add(Frame::Drop { input, columns: Value::of_columns(names, line).uses })),
            "merge" => Some(self.merge_frames(input, call.value_of("right", 0), call)),
            "assign" => {
                let mut frame = input;
                for argument in &call.arguments {
                    let name = Object::text(argument.keyword.clone().unwrap_or_default());
                    let series = match argument.value {
                        Object::Function(function) => {
                            self.call_back(function, vec![Object::Pandas(frame)], call, usize::MAX)
                        }
                        ref other => other.clone(),
                    };
                    frame = self.set_series(frame, &name, &series, line);
                }
                Some(frame)
            }
            _ => None,
        };
        let changed =
            Object::Pandas(changed.unwrap_or_else(|| self.script.not_understood(vec![input], call.method, line)));
        if *call.value_of("inplace", usize::MAX) == Object::Flag(true) {
            self.change_in_place(call.owner, changed.clone());
        }
        changed
    }

    fn merge_frames(&mut self, left: FrameId, right: &Object, call: &Call<'t>) -> FrameId {
        let line = call.line;
        let right = self.frame_of(right, line);
        let left = self.naming(left, call.value_of("left_on", usize::MAX), line);
        let right = self.naming(right, call.value_of("right_on", usize::MAX), line);
        let keys = call.value_of("on", usize::MAX).names().unwrap_or_default();
        self.script.add(Frame::Join { left, right, keys, line })
    }

    pub(super) fn pandas_aggregate(&mut self, grouped: &Grouped, call: &Call<'t>) -> Object {
        let line = call.line;
        let pairs: Option<Vec<(Name, Name)>> = match call.value(0) {
            _ if call.is(AGGREGATES) && !grouped.chosen.is_empty() => {
                Some(grouped.chosen.iter().map(|name| (name.clone(), name.clone())).collect())
            }
            Object::Map(map) if call.is("agg") => map
                .members
                .iter()
                .map(|(name, function)| function.literal().map(|_| (name.shown().into(), name.shown().into())))
                .collect(),
            Object::List(_) if call.is("agg") => {
                let pair = |given: &super::calls::Argument| {
                    Some((given.keyword.as_deref()?.into(), given.value.each().first()?.literal()?.into()))
                };
                call.arguments.iter().map(pair).collect()
            }
            _ => None,
        };
        let Some(pairs) = pairs else {
            return Object::Pandas(self.script.not_understood(vec![grouped.input], call.method, line));
        };
        let columns = pairs.into_iter().map(|(name, source)| Selected::Column(name, Value::column(source, line)));
        Object::Pandas(self.script.select(grouped.input, grouped.keys.iter().cloned().chain(columns).collect()))
    }
}
