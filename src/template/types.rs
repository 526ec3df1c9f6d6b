//! The types of values in expressions.

use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;
use minijinja::value::ValueKind;

use super::{Value, value};

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    /// Not known before the run, where the guards check it instead.
    Any,
    /// The items of an empty list.
    Never,
    Bool,
    Number {
        whole: bool,
        scale: Scale,
    },
    Text(Words),
    List(Arc<Type>),
    Pair(Arc<[Type; 2]>),
    Map(Words, Arc<Type>),
    Record(Arc<IndexMap<String, Type>>),
    /// `Optional(Never)` is the type of none.
    Optional(Arc<Type>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scale {
    Free,
    /// A judge's answer, from 0 to this.
    UpTo(f64),
    /// A literal, or a param's value.
    Given(f64),
    /// An exit code, with a bit for each that a workflow can give.
    Exits(u128),
}

/// What is known of a text.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Words {
    /// It is one of `listed` or, with `agents`, an agent's name.
    pub closed: bool,
    pub listed: Arc<[String]>,
    pub agents: bool,
    /// A `one-of` or a choice declared the words, so comparing with another is a mistake.
    pub declared: bool,
    /// The options offered beside the agents, such as `tie`, that no test has ruled out yet.
    pub not_agents: Arc<[String]>,
    /// It is never empty, so testing its truth is a mistake.
    pub filled: bool,
    /// What a param is set to, although it could be any text.
    pub setting: Option<Arc<str>>,
}

pub fn is_agent_name_part(c: char) -> bool {
    c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-'
}

impl Words {
    pub fn literal(word: &str) -> Self {
        Self { closed: true, listed: [word.into()].into(), filled: !word.is_empty(), ..Self::default() }
    }

    pub fn agents() -> Self {
        Self { closed: true, agents: true, ..Self::default() }
    }

    pub fn none() -> Self {
        Self { closed: true, ..Self::default() }
    }

    pub fn declared(self) -> Self {
        let not_agents = if self.agents { self.listed.clone() } else { [].into() };
        Self { declared: self.closed, not_agents, ..self }
    }

    pub fn join(&self, other: &Self) -> Self {
        let union = |ours: &[String], theirs: &[String]| -> Arc<[String]> {
            ours.iter().chain(theirs.iter().filter(|word| !ours.contains(word))).cloned().collect()
        };
        let listed = union(&self.listed, &other.listed);
        if !self.closed || !other.closed || listed.len() > 255 {
            return Self { filled: self.filled && other.filled, ..Self::default() };
        }
        Self {
            closed: true,
            listed,
            not_agents: union(&self.not_agents, &other.not_agents),
            agents: self.agents || other.agents,
            declared: self.declared || other.declared,
            filled: self.filled && other.filled,
            setting: None,
        }
    }

    /// The options of a `one-of` or a choice, none of them an agent.
    pub fn are_options(&self) -> bool {
        self.declared && !self.agents
    }
}

impl Type {
    pub const WHOLE: Type = Type::Number { whole: true, scale: Scale::Free };
    pub const NUMBER: Type = Type::Number { whole: false, scale: Scale::Free };
    pub const PROBABILITY: Type = Type::Number { whole: false, scale: Scale::UpTo(1.0) };

    pub fn text() -> Self {
        Self::Text(Words::default())
    }

    pub fn agent() -> Self {
        Self::Text(Words::agents())
    }

    pub fn none() -> Self {
        Self::Never.optional()
    }

    pub fn list(self) -> Self {
        Self::List(self.into())
    }

    pub fn by_agent(self) -> Self {
        Self::Map(Words::agents(), self.into())
    }

    pub fn record<S: Into<String>>(fields: impl IntoIterator<Item = (S, Type)>) -> Self {
        Self::Record(Arc::new(fields.into_iter().map(|(name, of)| (name.into(), of)).collect()))
    }

    pub fn optional(self) -> Self {
        match self {
            Self::Any | Self::Optional(_) => self,
            _ => Self::Optional(self.into()),
        }
    }

    /// The type once none is ruled out.
    pub fn present(&self) -> &Self {
        match self {
            Self::Optional(inner) => inner,
            _ => self,
        }
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self, Self::Any | Self::Never)
    }

    pub fn of_scalar(value: &Value) -> Self {
        match (value.kind(), value.as_str(), value::number(value)) {
            (_, Some(text), _) if text.len() <= 100 => Self::Text(Words::literal(text)),
            (_, Some(_), _) => Self::Text(Words { filled: true, ..Words::default() }),
            (_, _, Some(number)) => Self::Number { whole: value.is_integer(), scale: Scale::Given(number) },
            (ValueKind::Bool, ..) => Self::Bool,
            (ValueKind::None, ..) => Self::none(),
            _ => Self::Any,
        }
    }

    /// What a loop over it gives.
    pub fn item(&self) -> Option<Self> {
        match self {
            Self::Any | Self::Never => Some(self.clone()),
            Self::List(item) => Some((**item).clone()),
            Self::Pair(pair) => Some(pair[0].or_any(&pair[1])),
            _ => self.entry().map(|[key, _]| key),
        }
    }

    /// The key and value of a map, or of a record that is used as one.
    pub fn entry(&self) -> Option<[Self; 2]> {
        match self {
            Self::Any | Self::Never => Some([self.clone(), self.clone()]),
            Self::Map(keys, value) => Some([Self::Text(keys.clone()), (**value).clone()]),
            Self::Record(fields) => {
                let keys = Words { listed: fields.keys().cloned().collect(), ..Words::none() };
                Some([Self::Text(keys), fields.values().fold(Self::Never, |all, field| all.or_any(field))])
            }
            _ => None,
        }
    }

    /// The type that holds both, if they are alike.
    pub fn join(&self, other: &Self) -> Option<Self> {
        use Type::*;
        Some(match (self, other) {
            _ if self == other => self.clone(),
            (Any, _) | (_, Any) => Any,
            (Never, known) | (known, Never) => known.clone(),
            (Optional(_), _) | (_, Optional(_)) => self.present().join(other.present())?.optional(),
            (Number { whole: a, scale: x }, Number { whole: b, scale: y }) => {
                let scale = match (x, y) {
                    (Scale::Exits(ours), Scale::Exits(theirs)) => Scale::Exits(ours | theirs),
                    _ if x == y => *x,
                    _ => Scale::Free,
                };
                Number { whole: *a && *b, scale }
            }
            (Text(a), Text(b)) => Text(a.join(b)),
            (List(a), List(b)) => a.join(b)?.list(),
            (Pair(a), Pair(b)) => Pair([a[0].join(&b[0])?, a[1].join(&b[1])?].into()),
            (Record(a), Record(b)) if a.len() == b.len() => {
                let fields = a.iter().map(|(name, of)| Some((name, of.join(b.get(name)?)?)));
                Self::record(fields.collect::<Option<Vec<_>>>()?)
            }
            (Map(..), Map(..) | Record(_)) | (Record(_), Map(..)) => {
                let [a_key, a_value] = self.entry()?;
                let [b_key, b_value] = other.entry()?;
                Map(a_key.join(&b_key)?.words(), a_value.join(&b_value)?.into())
            }
            _ => return None,
        })
    }

    pub fn or_any(&self, other: &Self) -> Self {
        self.join(other).unwrap_or(Self::Any)
    }

    pub fn words(&self) -> Words {
        match self {
            Self::Text(words) => words.clone(),
            Self::Never => Words::none(),
            _ => Words::default(),
        }
    }

    /// Gives up on a type that a loop keeps nesting or doubling, so that checking ends.
    pub fn bounded(self) -> Self {
        fn fits(of: &Type, room: &mut usize, depth: usize) -> bool {
            *room = room.saturating_sub(1);
            *room > 0
                && depth < 16
                && match of {
                    Type::List(inner) | Type::Map(_, inner) | Type::Optional(inner) => {
                        fits(inner, room, depth + 1)
                    }
                    Type::Pair(pair) => pair.iter().all(|part| fits(part, room, depth + 1)),
                    Type::Record(fields) => fields.values().all(|field| fits(field, room, depth + 1)),
                    _ => true,
                }
        }
        if fits(&self, &mut 5000, 0) { self } else { Self::Any }
    }

    /// This type, knowing that nothing along `path` is none, and with `change` made to what it leads to.
    pub fn narrowed(&self, path: &[&str], change: &dyn Fn(&Self) -> Self) -> Self {
        match (self.present(), path) {
            (Self::Record(fields), [name, rest @ ..]) => Self::record(
                fields
                    .iter()
                    .map(|(key, of)| (key, if key == name { of.narrowed(rest, change) } else { of.clone() })),
            ),
            (_, []) => change(self),
            (present, _) => present.clone(),
        }
    }

    /// This type, knowing that it is not one of these words.
    pub fn ruling_out(&self, excluded: impl Fn(&str) -> bool) -> Self {
        let Self::Text(words) = self else { return self.clone() };
        let possible = words.not_agents.iter().filter(|word| !excluded(word));
        Self::Text(Words { not_agents: possible.cloned().collect(), ..words.clone() })
    }

    /// Whether it is a judge's answer or one of its numbers, which are all but always true.
    pub fn is_judgment(&self) -> bool {
        match self {
            Self::Record(fields) => {
                ["noul", "confidence"].iter().any(|name| fields.get(*name) == Some(&Self::PROBABILITY))
            }
            _ => matches!(self, Self::Number { scale: Scale::UpTo(_), .. }),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any | Self::Never => f.write_str("anything"),
            Self::Bool => f.write_str("a boolean"),
            Self::Number { whole: true, .. } => f.write_str("a whole number"),
            Self::Number { .. } => f.write_str("a number"),
            Self::Text(_) => f.write_str("text"),
            Self::List(item) if item.is_unknown() => f.write_str("a list"),
            Self::List(item) => write!(f, "a list (each {item})"),
            Self::Pair(_) => f.write_str("a pair"),
            Self::Map(_, value) if value.is_unknown() => f.write_str("a map"),
            Self::Map(_, value) => write!(f, "a map (each {value})"),
            Self::Record(fields) => write!(f, "a record of {}", crate::text::quoted(fields.keys())),
            Self::Optional(inner) if **inner == Self::Never => f.write_str("none"),
            Self::Optional(inner) => write!(f, "{inner} or none"),
        }
    }
}
