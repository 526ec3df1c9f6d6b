//! The shape of a structured answer: telling it to an agent, and holding JSON against it.

use serde_json::Value as Json;

use super::Failure;
use super::frame::Scope;
use crate::template::{Value, value};
use crate::text::{one_line, quoted};
use crate::workflow::{Field, FieldShape, Roster};

/// A repair request names this many problems.
const MOST_PROBLEMS: usize = 8;

#[derive(Debug)]
pub enum Shape {
    Text,
    Number,
    Bool,
    OneOf(Vec<String>),
    List(Box<Shape>),
    Record(Vec<ShapeField>),
}

#[derive(Debug)]
pub struct ShapeField {
    pub name: String,
    pub shape: Shape,
    pub optional: bool,
    pub help: Option<String>,
}

/// Equal but for letter case, and for how words are joined. A sign, as in `-1` or `B-`, counts.
pub fn same_word(a: &str, b: &str) -> bool {
    fn letters(word: &str) -> impl Iterator<Item = char> {
        let word = word.trim().trim_matches('`');
        let joins = move |at: usize, c: char| {
            " _-".contains(c)
                && word[..at].ends_with(char::is_alphabetic)
                && word[at + 1..].starts_with(char::is_alphabetic)
        };
        word.char_indices().filter(move |(at, c)| !joins(*at, *c)).flat_map(|(_, c)| c.to_lowercase())
    }
    letters(a).eq(letters(b))
}

impl Shape {
    pub fn record(fields: &[Field], scope: &Scope) -> Result<Self, Failure> {
        let field = |field: &Field| {
            Ok(ShapeField {
                name: field.name.clone(),
                shape: Self::new(&field.shape, scope)?,
                optional: field.optional,
                help: field.help.clone(),
            })
        };
        fields.iter().map(field).collect::<Result<_, _>>().map(Self::Record)
    }

    fn new(declared: &FieldShape, scope: &Scope) -> Result<Self, Failure> {
        Ok(match declared {
            FieldShape::Text => Self::Text,
            FieldShape::Number => Self::Number,
            FieldShape::Bool => Self::Bool,
            FieldShape::OneOf(options) => Self::OneOf(
                options.iter().map(|option| scope.words(option)).collect::<Result<Vec<_>, _>>()?.concat(),
            ),
            FieldShape::List(item) => Self::List(Self::new(item, scope)?.into()),
            FieldShape::Record(fields) => Self::record(fields, scope)?,
        })
    }

    pub fn fields(&self) -> &[ShapeField] {
        match self {
            Self::Record(fields) => fields,
            Self::List(item) => item.fields(),
            _ => &[],
        }
    }

    pub fn field_names(&self) -> Vec<&str> {
        self.fields().iter().map(|field| field.name.as_str()).collect()
    }

    /// Not JSON on purpose: an agent that only echoes it has not answered.
    pub fn sketch(&self) -> String {
        let quote = |word: &String| Json::from(word.as_str()).to_string();
        match self {
            Self::Text => "<text>".into(),
            Self::Number => "<number>".into(),
            Self::Bool => "<true or false>".into(),
            Self::OneOf(options) => {
                format!("<one of {}>", options.iter().map(quote).collect::<Vec<_>>().join(", "))
            }
            Self::List(item) => format!("[{}, …]", item.sketch()),
            Self::Record(fields) => {
                let fields =
                    fields.iter().map(|field| format!("{}: {}", quote(&field.name), field.shape.sketch()));
                format!("{{{}}}", fields.collect::<Vec<_>>().join(", "))
            }
        }
    }

    /// `name`, `help` and `optional` of each field that has something to say.
    pub fn notes(&self) -> Vec<Value> {
        let notes = |field: &ShapeField| {
            let note =
                serde_json::json!({"name": field.name, "help": field.help, "optional": field.optional});
            (field.help.is_some() || field.optional)
                .then(|| value::from(note))
                .into_iter()
                .chain(field.shape.notes())
        };
        self.fields().iter().flat_map(notes).collect()
    }

    pub fn read(&self, json: &Json, roster: &Roster) -> Result<Value, String> {
        let mut problems = Vec::new();
        let value = self.convert(json, "", roster, &mut problems);
        problems.truncate(MOST_PROBLEMS);
        if problems.is_empty() { Ok(value) } else { Err(problems.join("; ")) }
    }

    fn convert(&self, json: &Json, path: &str, roster: &Roster, problems: &mut Vec<String>) -> Value {
        let word = json.as_str().map_or_else(
            || if json.is_array() || json.is_object() { String::new() } else { json.to_string() },
            |text| text.trim().to_owned(),
        );
        let converted = match (self, json) {
            (Self::Text, Json::String(text)) => Some(crate::text::unix_lines(text).into()),
            (Self::Text, Json::Number(_)) => Some(word.into()),
            (Self::Number, _) => word.parse::<i64>().map(Value::from).ok().or(word
                .parse()
                .ok()
                .filter(|n: &f64| n.is_finite())
                .map(Value::from)),
            (Self::Bool, _) => word.to_lowercase().parse::<bool>().ok().map(Value::from),
            (Self::OneOf(options), _) if !json.is_null() => pick(options, &word, roster).map(Value::from),
            (Self::List(shape), Json::Array(items)) => {
                let item = |(index, item)| shape.convert(item, &format!("{path}[{index}]"), roster, problems);
                Some(items.iter().enumerate().map(item).collect::<Vec<_>>().into())
            }
            (Self::Record(fields), Json::Object(object)) => {
                Some(Value::from_pairs(fields.iter().map(|field| {
                    let unclaimed = |key: &String| !fields.iter().any(|other| other.name == *key);
                    let alike = || {
                        object
                            .iter()
                            .find(|(key, _)| same_word(key, &field.name) && unclaimed(key))
                            .map(|(_, json)| json)
                    };
                    let path =
                        if path.is_empty() { field.name.clone() } else { format!("{path}.{}", field.name) };
                    let value = match object.get(&field.name).or_else(alike).filter(|json| !json.is_null()) {
                        Some(json) => field.shape.convert(json, &path, roster, problems),
                        None => {
                            if !field.optional {
                                problems.push(format!("`{path}` is missing"));
                            }
                            ().into()
                        }
                    };
                    (&field.name, value)
                })))
            }
            _ => None,
        };
        converted.unwrap_or_else(|| {
            problems.push(format!(
                "`{path}` must be {}, not {}",
                self.described(),
                one_line(&json.to_string(), 60)
            ));
            ().into()
        })
    }

    fn described(&self) -> String {
        match self {
            Self::Text => "text".into(),
            Self::Number => "a number".into(),
            Self::Bool => "true or false".into(),
            Self::OneOf(options) => format!("one of {}", quoted(options)),
            Self::List(_) => "a list".into(),
            Self::Record(_) => "an object".into(),
        }
    }
}

/// The option that `word` names, by itself or by an agent's label, if there is exactly one.
fn pick<'a>(options: &'a [String], word: &str, roster: &Roster) -> Option<&'a String> {
    let mut alike =
        options.iter().filter(|option| same_word(option, word) || same_word(roster.label(option), word));
    options
        .iter()
        .find(|option| *option == word)
        .or_else(|| alike.next().filter(|first| alike.all(|other| other == *first)))
}
