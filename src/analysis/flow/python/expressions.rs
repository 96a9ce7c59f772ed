//! The values of literals, operators, elements and comprehensions.

use std::rc::Rc;

use ruff_python_ast::visitor::walk_expr;
use ruff_python_ast::{CmpOp, Comprehension, Expr, ExprAttribute, ExprDict, ExprSubscript, Operator};

use ruff_text_size::Ranged;

use super::Interpreter;
use super::calls::Call;
use super::columns::{Column, EachName};
use super::object::{Object, join};
use super::spark_io::Options;
use crate::analysis::template::Template;

/// Growing a list copies it.
const LONGEST_GROWN: usize = 500;

/// The rounds of a comprehension.
struct Gathered {
    rows: Vec<Vec<Object>>,
    /// They are all of its rounds, and no others.
    is_exact: bool,
}

impl<'t> Interpreter<'t> {
    pub(super) fn evaluate(&mut self, expression: &'t Expr) -> Object {
        self.descend(expression, |run| run.value_of(expression)).bounded()
    }

    fn value_of(&mut self, expression: &'t Expr) -> Object {
        match expression {
            Expr::Name(name) => match self.get(&name.id) {
                Some(Object::Unknown) | None if name.id.to_lowercase().contains("spark") => Object::Spark,
                known => known.cloned().unwrap_or_default(),
            },
            Expr::StringLiteral(string) => Object::text(string.value.to_str()),
            Expr::FString(string) => self.formatted(string),
            Expr::NoneLiteral(_) => Object::None,
            Expr::BooleanLiteral(flag) => Object::Flag(flag.value),
            Expr::Call(call) => self.call(expression, call),
            Expr::List(list) => self.list(&list.elts),
            Expr::Tuple(tuple) => self.list(&tuple.elts),
            Expr::Set(set) => self.list(&set.elts),
            Expr::Dict(dictionary) => self.dictionary(dictionary),
            Expr::Subscript(element) => self.element(element),
            Expr::Attribute(attribute) => self.attribute(attribute),
            Expr::BinOp(operation) => self.operate(&operation.left, operation.op, &operation.right),
            Expr::UnaryOp(operation) => self.combine(expression, [&*operation.operand]),
            Expr::Compare(compare) => {
                self.combine(expression, [&*compare.left].into_iter().chain(&compare.comparators))
            }
            Expr::BoolOp(choice) => {
                let values: Vec<_> = choice.values.iter().map(|value| self.evaluate(value)).collect();
                let code = self.source(choice);
                values.into_iter().reduce(|one, other| one.or(other, code, self.script)).unwrap_or_default()
            }
            Expr::If(choice) => {
                let one = self.evaluate(&choice.body);
                self.evaluate(&choice.test);
                one.or(self.evaluate(&choice.orelse), self.source(choice), self.script)
            }
            Expr::Lambda(lambda) => self.define_lambda(lambda),
            Expr::Starred(starred) => self.evaluate(&starred.value),
            Expr::Await(awaited) => self.evaluate(&awaited.value),
            Expr::ListComp(list) => self.list_of_rounds(&list.generators, &list.elt),
            Expr::SetComp(set) => self.list_of_rounds(&set.generators, &set.elt),
            Expr::Generator(generator) => self.list_of_rounds(&generator.generators, &generator.elt),
            Expr::DictComp(dictionary) => {
                let body: Vec<&Expr> = dictionary.key.as_deref().into_iter().chain([&*dictionary.value]).collect();
                let gathered = self.comprehend(&dictionary.generators, &body);
                let member = |row: &Vec<Object>| Some((row[0].literal()?.into(), row.get(1)?.clone()));
                match gathered.rows.iter().map(member).collect() {
                    Some(members) if gathered.is_exact => Object::map(members),
                    _ => Object::drawn_from(gathered.rows.iter().flatten()),
                }
            }
            other => {
                walk_expr(self, other);
                Object::Unknown
            }
        }
    }

    fn combine(&mut self, whole: &'t Expr, operands: impl IntoIterator<Item = &'t Expr>) -> Object {
        let operands: Vec<_> = operands.into_iter().map(|operand| self.evaluate(operand)).collect();
        Column::computed(&operands, self.source(whole), self.line(whole)).unwrap_or_default()
    }

    fn list(&mut self, elements: &'t [Expr]) -> Object {
        let mut values = Vec::new();
        for element in elements {
            match self.evaluate(element) {
                Object::List(inner) if element.is_starred_expr() => values.extend_from_slice(&inner.values),
                Object::Names(frame) if element.is_starred_expr() => values.push(EachName::of(frame).into()),
                value => values.push(value),
            }
        }
        Object::list(values)
    }

    fn dictionary(&mut self, dictionary: &'t ExprDict) -> Object {
        let mut members = Vec::new();
        let mut is_whole = true;
        for item in &dictionary.items {
            let key = item.key.as_ref().map(|key| self.evaluate(key));
            match (key, self.evaluate(&item.value)) {
                (Some(Object::Text(keys)), value) => members.push((keys[0].clone(), value)),
                (None, Object::Map(inner)) => members.extend_from_slice(&inner.members),
                (_, value) => {
                    is_whole = false;
                    members.push((Template::default(), value));
                }
            }
        }
        if is_whole { Object::map(members) } else { Object::drawn_from(members.iter().map(|(_, value)| value)) }
    }

    fn element(&mut self, element: &'t ExprSubscript) -> Object {
        let whole = self.evaluate(&element.value);
        let key = self.evaluate(&element.slice);
        let found = match (&whole, key.literal()) {
            (Object::List(list), _) if element.slice.is_slice_expr() => self.slice(&list.values, &element.slice),
            (Object::List(list), _) => {
                let position = self.source(&*element.slice).parse::<isize>().ok();
                let position = position.map(|at| if at < 0 { at + list.values.len() as isize } else { at });
                position.and_then(|at| list.values.get(usize::try_from(at).ok()?).cloned())
            }
            (Object::Map(map), Some(key)) => map.get(key).cloned(),
            (Object::Globals, Some(name)) => self.scopes[0].get(name).cloned(),
            (Object::Library(library), Some(name)) => Some(self.variable(library, name)),
            (Object::Frame(_) | Object::Pandas(_) | Object::Grouped(_), _) => {
                Some(self.frame_element(&whole, &key, self.line(element)))
            }
            (Object::Column(_), _) => Column::computed([&whole, &key], self.source(element), self.line(element)),
            _ => None,
        };
        found.unwrap_or_else(|| Object::drawn_from([&whole]))
    }

    fn slice(&self, values: &[Object], range: &Expr) -> Option<Object> {
        let range = range.as_slice_expr().filter(|range| range.step.is_none())?;
        let end = |given: &Option<Box<Expr>>, usual: usize| {
            let Some(given) = given else { return Some(usual) };
            let at: isize = self.source(&**given).parse().ok()?;
            Some(if at < 0 { values.len().saturating_add_signed(at) } else { values.len().min(at.unsigned_abs()) })
        };
        Some(Object::list(values.get(end(&range.lower, 0)?..end(&range.upper, values.len())?)?.to_vec()))
    }

    pub(super) fn assign_element(&mut self, element: &'t ExprSubscript, value: Object) {
        let owner = self.source(&*element.value);
        let owner = owner.strip_suffix(".loc").unwrap_or(owner);
        let key = self.evaluate(&element.slice);
        let changed = match (self.get(owner).cloned(), key.literal()) {
            (Some(Object::Pandas(frame)), _) => {
                Object::Pandas(self.set_series(frame, &key, &value, self.line(element)))
            }
            (Some(Object::Map(map)), Some(key)) if map.members.len() < LONGEST_GROWN => {
                Object::map([&map.members[..], &[(key.into(), value)]].concat())
            }
            (Some(Object::Globals), _) | (None, _) => return,
            (Some(other), _) => Object::drawn_from([&other, &value]),
        };
        self.change_in_place(owner, changed);
    }

    fn attribute(&mut self, attribute: &'t ExprAttribute) -> Object {
        let owner = self.evaluate(&attribute.value);
        let line = self.line(attribute);
        match (&owner, attribute.attr.as_str()) {
            (Object::Data(_) | Object::File(_), "read") => owner,
            (_, "read" | "readStream") => Object::Reader(Rc::default()),
            (_, "write" | "writeStream") => Object::Writer(Rc::new(Options::writing(self.frame_of(&owner, line)))),
            (Object::Reader(_) | Object::Writer(_) | Object::Column(_), _)
            | (Object::Frame(_), "na")
            | (Object::Pandas(_), "loc" | "iloc") => owner,
            (Object::Frame(frame) | Object::Pandas(frame), "columns") => Object::Names(*frame),
            (Object::Names(_), "str") => owner,
            (
                Object::Frame(_) | Object::Pandas(_),
                "schema" | "dtypes" | "shape" | "empty" | "index" | "isStreaming",
            ) => Object::Unknown,
            (Object::Frame(_), "sparkSession") => Object::Spark,
            (Object::Frame(_) | Object::Pandas(_), "rdd" | "values" | "stat" | "T") => Object::drawn_from([&owner]),
            (Object::Frame(frame) | Object::Pandas(frame), name) => self.column_of(*frame, name, line),
            (Object::Library(library), name) => self.variable(library, name),
            (Object::Map(map), name) => map.get(name).cloned().unwrap_or_default(),
            (_, name) => match self.get(self.source(attribute)) {
                Some(known) => known.clone(),
                None if name.to_lowercase().contains("spark") => Object::Spark,
                None if owner == Object::Instance => {
                    self.get(&format!("self.{name}")).or(self.get(name)).cloned().unwrap_or_default()
                }
                None => Object::drawn_from([&owner]),
            },
        }
    }

    fn list_of_rounds(&mut self, clauses: &'t [Comprehension], element: &'t Expr) -> Object {
        let gathered = self.comprehend(clauses, &[element]);
        let values: Vec<_> = gathered.rows.into_iter().flatten().collect();
        if gathered.is_exact {
            return Object::list(values);
        }
        // Of frames that are all read alike, the one that stands for them is enough.
        if matches!(values[..], [Object::Frame(_) | Object::Pandas(_)]) {
            Object::list(values)
        } else {
            Object::drawn_from(&values)
        }
    }

    fn comprehend(&mut self, clauses: &'t [Comprehension], body: &[&'t Expr]) -> Gathered {
        let Some((clause, inner)) = clauses.split_first() else {
            return Gathered { rows: vec![body.iter().map(|part| self.evaluate(part)).collect()], is_exact: true };
        };
        let mut all = Gathered { rows: Vec::new(), is_exact: true };
        // Its variable is its own, and the one of that name outside stays as it was.
        let variable = self.source(&clause.target);
        let outside = self.scopes.last().and_then(|scope| scope.get(variable)).cloned();
        let has_real_rounds = self.repeat(&clause.target, &clause.iter, |run| {
            for condition in &clause.ifs {
                match run.holds(condition) {
                    Some(true) => {}
                    Some(false) => return,
                    None => all.is_exact = false,
                }
            }
            if let Some(own) = run.descend(&clause.iter, |run| Some(run.comprehend(inner, body))) {
                all.rows.extend(own.rows);
                all.is_exact &= own.is_exact;
            }
        });
        if let Some(outside) = outside {
            self.set(variable, outside);
        }
        all.is_exact &= has_real_rounds;
        all
    }

    /// Of a comprehension's condition. One on every column's name holds, and takes the names that fail it out.
    fn holds(&mut self, condition: &'t Expr) -> Option<bool> {
        let Some(compare) = condition.as_compare_expr().filter(|compare| compare.ops.len() == 1) else {
            self.evaluate(condition);
            return None;
        };
        let left = self.evaluate(&compare.left);
        let right = self.evaluate(&compare.comparators[0]);
        let is_negated = match (compare.ops[0], &right) {
            (CmpOp::In, Object::Names(_)) => return Some(true),
            (CmpOp::Eq, Object::Text(_)) | (CmpOp::In, Object::List(_)) => false,
            (CmpOp::NotEq, Object::Text(_)) | (CmpOp::NotIn, Object::List(_)) => true,
            _ => return None,
        };
        let names = right.names()?;
        if let Object::EachName(each) = &left
            && is_negated
        {
            self.set(self.source(&*compare.left), each.without(names).into());
            return Some(true);
        }
        let text = left.literal()?;
        Some(names.iter().any(|name| name.as_str() == text) != is_negated)
    }

    pub(super) fn operate(&mut self, left: &'t Expr, operator: Operator, right: &'t Expr) -> Object {
        let one = self.evaluate(left);
        let other = self.evaluate(right);
        let code = self.cell.text(left.range().cover(right.range()));
        if let Some(column) = Column::computed([&one, &other], code, self.line(left)) {
            return column;
        }
        let listed = |object: &Object| match object {
            Object::Names(frame) => Some(vec![EachName::of(*frame).into()]),
            Object::List(list) => Some(list.values.clone()),
            _ => None,
        };
        match (&one, operator, &other) {
            (Object::List(_) | Object::Names(_), Operator::Add, _) => match (listed(&one), listed(&other)) {
                (Some(head), Some(tail)) => Object::list([head, tail].concat()),
                _ => Object::drawn_from([&one, &other]),
            },
            (Object::EachName(each), Operator::Add, _) => each.between("", other.literal()),
            (_, Operator::Add, Object::EachName(each)) => {
                one.literal().map_or(Object::Unknown, |prefix| each.between(prefix, Some("")))
            }
            (Object::Text(_), Operator::Add, _) | (_, Operator::Add, Object::Text(_)) => {
                Object::Text(join(&one.texts(self.source(left)), &other.texts(self.source(right))).into())
            }
            (Object::Text(_), Operator::Div, _) => {
                Object::Text(join(&join(&one.texts(""), &["/".into()]), &other.texts(self.source(right))).into())
            }
            (Object::Text(templates), Operator::Mod, _) => self.percent_format(&templates[0], &other, right),
            _ => Object::drawn_from([&one, &other]),
        }
    }

    pub(super) fn container_method(&mut self, call: &Call<'t>) -> Option<Object> {
        let first = call.value(0);
        let grown = match (&call.receiver, call.method) {
            (Object::Map(map), "items") => {
                let pair =
                    |(key, value): &(Template, Object)| Object::list(vec![Object::text(key.clone()), value.clone()]);
                return Some(Object::list(map.members.iter().map(pair).collect()));
            }
            (Object::Map(map), "keys") => {
                return Some(Object::list(map.members.iter().map(|(key, _)| Object::text(key.clone())).collect()));
            }
            (Object::Map(map), "values") => {
                return Some(Object::list(map.members.iter().map(|(_, value)| value.clone()).collect()));
            }
            (Object::Map(map), "get") => {
                let default = call.arguments.get(1).map_or(Object::None, |given| given.value.clone());
                return Some(map.get(first.literal()?).cloned().unwrap_or(default));
            }
            (Object::Globals, "get") => return self.scopes[0].get(first.literal()?).cloned(),
            (Object::List(_) | Object::Map(_), "copy") => return Some(call.receiver.clone()),
            (Object::List(list), "append") if list.values.len() < LONGEST_GROWN => {
                Object::list([&list.values[..], std::slice::from_ref(first)].concat())
            }
            (Object::List(list), "extend") if matches!(first, Object::List(_)) => {
                Object::list([&list.values[..], first.each()].concat())
            }
            (
                Object::List(_) | Object::Map(_) | Object::Data(_) | Object::Unknown,
                "append" | "extend" | "insert" | "update" | "add",
            )
            | (Object::List(_) | Object::Map(_), "pop" | "remove") => Object::drawn_from(call.objects()),
            _ => return None,
        };
        self.change_in_place(call.owner, grown);
        Some(Object::Unknown)
    }
}
