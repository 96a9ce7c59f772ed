//! The methods of Spark's data frames.

use std::rc::Rc;

use super::Interpreter;
use super::calls::Call;
use super::columns::Column;
use super::object::Object;
use super::spark_io::Options;
use crate::analysis::flow::frame::{Frame, FrameId, Matching, Name, Selected, Value};
use crate::analysis::flow::sql::Temporary;

const CHANGE_NOTHING: &str = "cache persist unpersist checkpoint localCheckpoint distinct limit offset coalesce hint sample \
    withWatermark observe";
const ONLY_NAME_COLUMNS: &str = "orderBy sort sortWithinPartitions repartition repartitionByRange dropDuplicates \
    drop_duplicates dropDuplicatesWithinWatermark";
const ONLY_LOOK: &str = "count show printSchema explain isEmpty display describe summary";
/// Only a data frame has these, so what they are called on is one.
const OF_FRAMES_ALONE: &str = "withColumn withColumns withColumnRenamed withColumnsRenamed select selectExpr groupBy unionByName \
    dropDuplicates createOrReplaceTempView createTempView writeTo toPandas toDF crossJoin orderBy";

#[derive(Clone, PartialEq)]
pub struct Grouped {
    pub input: FrameId,
    pub keys: Vec<Selected>,
    /// The column whose values become columns, and those values if they are given.
    pub pivot: Option<(Value, Option<Vec<Name>>)>,
    /// The columns that pandas is to aggregate.
    pub chosen: Vec<Name>,
    pub is_pandas: bool,
}

impl<'t> Interpreter<'t> {
    /// What is not known to be a frame may come from anything that was read so far.
    pub(super) fn frame_of(&mut self, object: &Object, line: usize) -> FrameId {
        match object {
            Object::Frame(frame) | Object::Pandas(frame) => *frame,
            Object::Data(data) => self.script.opaque(data.frames.clone(), &data.why, line),
            _ => {
                let reads = self.script.latest_reads();
                self.script.opaque(reads, "its data frame is made where it cannot be followed", line)
            }
        }
    }

    pub(super) fn method_of_an_unknown_frame(&mut self, call: &Call<'t>) -> Option<Object> {
        let takes_a_frame = call.is("join union unionAll") && matches!(call.value(0), Object::Frame(_));
        let takes_a_column = call.is("filter where agg") && matches!(call.value(0), Object::Column(_));
        if call.owner.is_empty() || !(call.is(OF_FRAMES_ALONE) || takes_a_frame || takes_a_column) {
            return None;
        }
        let frame = self.frame_of(&call.receiver, call.line);
        Some(self.frame_method(frame, call))
    }

    /// `df[key]`
    pub(super) fn frame_element(&mut self, whole: &Object, key: &Object, line: usize) -> Object {
        match (whole, key) {
            (Object::Frame(frame), Object::List(list)) => {
                let columns = list.values.iter().map(|column| self.selected(column, line)).collect();
                Object::Frame(self.script.select(*frame, columns))
            }
            (Object::Frame(frame), Object::Column(condition)) => {
                Object::Frame(self.script.filter(*frame, condition.value(line)))
            }
            (Object::Frame(frame), _) => Column::named(key, line).bound_to(*frame).into(),
            (Object::Pandas(frame), _) => self.pandas_element(*frame, key, line),
            (Object::Grouped(grouped), _) => match key.names() {
                Some(chosen) => Object::Grouped(Rc::new(Grouped { chosen, ..(**grouped).clone() })),
                None => Object::drawn_from([whole]),
            },
            _ => Object::Unknown,
        }
    }

    pub(super) fn frame_method(&mut self, input: FrameId, call: &Call<'t>) -> Object {
        let line = call.line;
        match call.method {
            _ if call.is(ONLY_LOOK) => Object::Unknown,
            "groupBy" | "groupby" | "rollup" | "cube" => {
                let keys = call.spread().iter().map(|key| self.selected(key, line)).collect();
                Object::Grouped(Rc::new(Grouped { input, keys, pivot: None, chosen: Vec::new(), is_pandas: false }))
            }
            "agg" => self.grouped_method(
                &Grouped { input, keys: Vec::new(), pivot: None, chosen: Vec::new(), is_pandas: false },
                call,
            ),
            "toPandas" | "pandas_api" => Object::Pandas(input),
            "transform" => match call.value(0) {
                Object::Function(function) => self.call_back(*function, vec![Object::Frame(input)], call, 1),
                _ => Object::Frame(self.script.not_understood(vec![input], "transform", line)),
            },
            "randomSplit" => Object::list(vec![Object::Frame(input); call.value(0).each().len().max(2)]),
            "createOrReplaceTempView"
            | "createTempView"
            | "createOrReplaceGlobalTempView"
            | "createGlobalTempView"
            | "registerTempTable" => {
                let stored = self.script.table_under(input);
                for named in self.named_by(call.arguments.first(), call) {
                    self.spark.set_temporary(named.name.shown(), Temporary { frame: input, stored: stored.clone() });
                }
                Object::None
            }
            "writeTo" => self.writer_method(&Rc::new(Options::writing(input)), call),
            "collect" | "first" | "head" | "take" | "tail" | "toLocalIterator" | "toJSON" | "foreach"
            | "foreachPartition" | "approxQuantile" => {
                let why = "its rows are taken into Python";
                Object::data(vec![self.script.opaque(vec![input], why, line)], why)
            }
            _ => Object::Frame(self.transformed(input, call).unwrap_or_else(|| {
                let mut inputs = vec![input];
                for argument in &call.arguments {
                    argument.value.gather_frames(&mut inputs);
                }
                self.script.not_understood(inputs, call.method, line)
            })),
        }
    }

    fn transformed(&mut self, input: FrameId, call: &Call<'t>) -> Option<FrameId> {
        let line = call.line;
        let first = call.value(0);
        Some(match call.method {
            _ if call.is(CHANGE_NOTHING) => input,
            _ if call.is(ONLY_NAME_COLUMNS) => {
                let mut columns = [&call.spread()[..], call.value_of("subset", usize::MAX).each()].concat();
                columns.retain(|column| *column != Object::Unknown || !call.method.starts_with("repartition"));
                self.script.filter(input, self.value_of_columns(&columns, line))
            }
            "drop" if call.owner.ends_with(".na") => self.naming(input, call.value_of("subset", 2), line),
            "dropna" | "replace" => self.naming(input, call.value_of("subset", 2), line),
            "fillna" | "fill" => self.naming(
                input,
                if matches!(first, Object::Map(_)) { first } else { call.value_of("subset", 1) },
                line,
            ),
            "filter" | "where" => {
                let condition = self.parsed(first, line).value(line);
                self.script.filter(input, condition)
            }
            "select" => {
                let columns = call.spread().iter().map(|column| self.selected(column, line)).collect();
                self.script.select(input, columns)
            }
            "selectExpr" => {
                let mut columns = Vec::new();
                for text in call.spread() {
                    match &text {
                        Object::Text(texts) if texts.len() == 1 => {
                            columns.extend(self.spark.selected(self.script, &texts[0], line))
                        }
                        _ => columns.push(Selected::Unknown { line }),
                    }
                }
                self.script.select(input, columns)
            }
            "withColumn" => self.with_column(input, call),
            "withColumns" => {
                let Object::Map(map) = first else { return None };
                let mut frame = input;
                for (name, column) in &map.members {
                    let value = Column::named(column, line).value(line).bound_to(input);
                    frame = self.script.add(Frame::Set { input: frame, name: name.literal()?.into(), value });
                }
                frame
            }
            "withColumnRenamed" => match (call.value_of("existing", 0), call.value_of("new", 1)) {
                (Object::EachName(_), Object::EachName(new)) => {
                    self.script.add(Frame::Respell { input, respellings: new.respellings.clone(), line })
                }
                (old, new) => self.script.add(Frame::Rename {
                    input,
                    pairs: vec![(old.literal()?.into(), new.literal()?.into())],
                    line,
                }),
            },
            "withColumnsRenamed" => self.renamed(input, first, line)?,
            "toDF" if call.arguments.is_empty() => input,
            "toDF" => self.relabel(input, &call.spread(), line),
            "drop" => {
                let mut columns = Vec::new();
                for column in call.spread() {
                    match column.literal() {
                        Some(name) => columns.extend(Value::column(name.into(), line).uses),
                        None if matches!(&column, Object::Column(one) if matches!(**one, Column::One(..))) => {
                            columns.extend(Column::named(&column, line).value(line).uses);
                        }
                        None => return Some(self.script.some_of(input, line)),
                    }
                }
                self.script.add(Frame::Drop { input, columns })
            }
            "alias" => self.script.alias(input, first.texts("alias")[0].shown()),
            "join" | "crossJoin" => self.join(input, call),
            "union" | "unionAll" | "intersect" | "intersectAll" | "unionByName" => {
                let matching = match call.value_of("allowMissingColumns", 1) {
                    _ if call.method != "unionByName" => Matching::ByPosition,
                    Object::Flag(true) => Matching::ByNameIfThere,
                    _ => Matching::ByName,
                };
                let other = self.frame_of(first, line);
                self.script.union(vec![input, other], matching)
            }
            "subtract" | "exceptAll" => {
                let other = self.frame_of(first, line);
                self.script.limited_by(input, other, line)
            }
            "unpivot" | "melt" => {
                let mut columns: Vec<_> =
                    call.value_of("ids", 0).each().iter().map(|id| self.selected(id, line)).collect();
                let values = Value::of_columns(call.value_of("values", 1).names()?, line);
                columns.push(Selected::Column(
                    call.value_of("variableColumnName", 2).literal()?.into(),
                    Value::constant(line),
                ));
                columns.push(Selected::Column(call.value_of("valueColumnName", 3).literal()?.into(), values));
                self.script.select(input, columns)
            }
            _ => return None,
        })
    }

    /// Notes the columns in a list, or among a dictionary's keys.
    pub(super) fn naming(&mut self, input: FrameId, columns: &Object, line: usize) -> FrameId {
        let names = match columns {
            Object::Map(map) => map.members.iter().filter_map(|(key, _)| key.literal()).map(Name::from).collect(),
            other => other.names().unwrap_or_default(),
        };
        self.script.filter(input, Value::of_columns(names, line))
    }

    pub(super) fn renamed(&mut self, input: FrameId, mapping: &Object, line: usize) -> Option<FrameId> {
        let Object::Map(map) = mapping else { return None };
        let pairs = map.members.iter().map(|(old, new)| Some((old.literal()?.into(), new.literal()?.into())));
        Some(self.script.add(Frame::Rename { input, pairs: pairs.collect::<Option<_>>()?, line }))
    }

    /// Gives all the columns new names.
    pub(super) fn relabel(&mut self, input: FrameId, names: &[Object], line: usize) -> FrameId {
        if let [Object::EachName(each)] = names {
            return self.script.add(Frame::Respell { input, respellings: each.respellings.clone(), line });
        }
        match names.iter().map(|name| name.literal().map(Name::from)).collect() {
            Some(names) => self.script.add(Frame::Label { input, names, line }),
            None => self.script.opaque(vec![input], "its columns are renamed at run time", line),
        }
    }

    fn with_column(&mut self, input: FrameId, call: &Call<'t>) -> FrameId {
        let line = call.line;
        let (Some(name), Some(column)) = (call.get("colName", 0), call.get("col", 1)) else { return input };
        let mut value = match &column.value {
            Object::Column(column) => column.value(line),
            _ => Value::unknown(line),
        };
        if value.code.is_none() {
            value.line = line;
        }
        if let Some(name) = name.value.literal() {
            return self.script.add(Frame::Set { input, name: name.into(), value });
        }
        // `withColumn(c, trim(col(c)))` leaves each value where it was, whatever `c` is.
        let code = self.source(name.code);
        if [format!("({code})"), format!("[{code}]"), format!("({code},")]
            .iter()
            .any(|it| self.source(column.code).contains(it))
        {
            return input;
        }
        self.script.select(input, vec![Selected::Star { frame: None, alias: None }, Selected::Unknown { line }])
    }

    fn join(&mut self, left: FrameId, call: &Call<'t>) -> FrameId {
        let line = call.line;
        let right = self.frame_of(call.value_of("other", 0), line);
        let on = call.value_of("on", 1);
        let mut both = self.script.add(Frame::Join { left, right, keys: on.names().unwrap_or_default(), line });
        if on.names().is_none() {
            both = self.script.filter(both, self.value_of_columns(on.each(), line));
        }
        let how = call.value_of("how", 2).literal().unwrap_or_default().to_lowercase();
        if how.contains("semi") || how.contains("anti") { self.script.limited_by(left, both, line) } else { both }
    }

    pub(super) fn grouped_method(&mut self, grouped: &Grouped, call: &Call<'t>) -> Object {
        if grouped.is_pandas {
            return self.pandas_aggregate(grouped, call);
        }
        let line = call.line;
        let aggregated = |function: &str, name: &str| {
            Selected::Column(format!("{function}({name})").as_str().into(), Value::column(name.into(), line))
        };
        let mut columns = match (call.method, call.value(0)) {
            ("pivot", column) => {
                let pivot = Some((Column::named(column, line).value(line), call.value_of("values", 1).names()));
                return Object::Grouped(Rc::new(Grouped { pivot, ..grouped.clone() }));
            }
            ("agg", Object::Map(map)) => {
                let named = map.members.iter().filter(|(name, _)| !name.is("*"));
                named.map(|(name, function)| aggregated(function.literal().unwrap_or_default(), name.shown())).collect()
            }
            ("agg", _) => call.spread().iter().map(|column| self.selected(column, line)).collect(),
            ("count", _) => vec![Selected::Column("count".into(), Value::constant(line))],
            ("sum" | "avg" | "mean" | "min" | "max", Object::Text(_)) => {
                let function = if call.method == "mean" { "avg" } else { call.method };
                call.spread().iter().filter_map(Object::literal).map(|name| aggregated(function, name)).collect()
            }
            _ => return Object::Frame(self.script.not_understood(vec![grouped.input], call.method, line)),
        };
        if let Some((spread, names)) = &grouped.pivot {
            columns = match (&columns[..], names) {
                ([Selected::Column(_, value)], Some(names)) => {
                    let mut value = value.clone();
                    value.include(spread);
                    names.iter().map(|name| Selected::Column(name.clone(), value.clone())).collect()
                }
                _ => vec![Selected::Unknown { line }],
            };
        }
        Object::Frame(self.script.select(grouped.input, [grouped.keys.clone(), columns].concat()))
    }
}
