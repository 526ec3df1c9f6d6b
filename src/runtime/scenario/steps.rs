//! A scenario's steps for one stage, in each form that they can be written in.

use std::fmt;
use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, DeserializeOwned, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::json;

use super::{Answer, Pick, ProgramRun, Ruling};

/// One step, or a list with a step for each call, whose last repeats.
#[derive(Clone, Debug, Serialize)]
pub struct Steps<T>(pub(super) Vec<T>);

impl<T> Default for Steps<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Steps<T> {
    pub fn nth(&self, index: usize) -> Option<&T> {
        self.0.get(index).or(self.0.last())
    }

    pub fn add(&mut self, step: T) -> &T {
        self.0.push_mut(step)
    }
}

pub trait StepForm: DeserializeOwned + JsonSchema {
    /// The field that a plain string stands for.
    const SHORT_FOR: Option<&'static str> = None;
}

impl StepForm for Ruling {}

impl StepForm for Answer {
    const SHORT_FOR: Option<&'static str> = Some("text");
}

impl StepForm for ProgramRun {
    const SHORT_FOR: Option<&'static str> = Some("stdout");
}

impl StepForm for Pick {
    const SHORT_FOR: Option<&'static str> = Some("choice");
}

// By hand, since an untagged enum would lose the place and the wording of a mistake.
impl<'de, T: StepForm> Deserialize<'de> for Steps<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Forms<T>(PhantomData<T>);
        impl<'de, T: StepForm> Visitor<'de> for Forms<T> {
            type Value = Vec<T>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str(if T::SHORT_FOR.is_some() {
                    "a quoted text, a map, or a list of those"
                } else {
                    "a map, or a list of maps"
                })
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Vec<T>, E> {
                let field = T::SHORT_FOR.ok_or_else(|| E::invalid_type(de::Unexpected::Str(text), &self))?;
                Ok(vec![serde_json::from_value(json!({field: text})).map_err(E::custom)?])
            }

            fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Vec<T>, A::Error> {
                Ok(vec![T::deserialize(MapAccessDeserializer::new(map))?])
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, list: A) -> Result<Vec<T>, A::Error> {
                Ok(Vec::<Steps<T>>::deserialize(SeqAccessDeserializer::new(list))?
                    .into_iter()
                    .flat_map(|steps| steps.0)
                    .collect())
            }
        }
        deserializer.deserialize_any(Forms(PhantomData)).map(Steps)
    }
}

impl<T: StepForm> JsonSchema for Steps<T> {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        format!("{}Steps", T::schema_name()).into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let short = T::SHORT_FOR.map(|field| format!("Short for `{field}`."));
        let short = short.map(|about| schemars::json_schema!({"type": "string", "description": about}));
        let forms: Vec<_> = short.into_iter().chain([generator.subschema_for::<T>()]).collect();
        schemars::json_schema!({"anyOf": [{"anyOf": forms}, {"type": "array", "items": {"anyOf": forms}}]})
    }
}
