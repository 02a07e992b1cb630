"""The campaign file as a JSON Schema, with which editors complete and check it."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema
from pydantic_core.core_schema import StringSchema

from pairgauge.campaign.config.model import file_model
from pairgauge.estimators import ESTIMATORS
from pairgauge.questions import KINDS
from pairgauge_tasks.platforms import PLATFORMS, platform_type


class _AsTyped(GenerateJsonSchema):
    def str_schema(self, schema: StringSchema) -> JsonSchemaValue:
        """To an editor an id such as 007 is a number, and we read it as the text that was typed."""
        return super().str_schema(schema) | {"type": ["string", "number"]}

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def campaign_schema() -> dict[str, Any]:
    options = {kind: platform_type(kind).Options for kind in PLATFORMS}
    models: list[type[BaseModel]] = [file_model(*ESTIMATORS), *options.values()]
    references, schema = models_json_schema(
        [(model, "validation") for model in models], schema_generator=_AsTyped
    )
    sections = schema["$defs"]
    sections["PlatformSection"] = {
        "anyOf": [
            {"enum": list(options)},
            *(
                references[model, "validation"]
                | {"type": "object", "properties": {"kind": {"const": kind}}}
                for kind, model in options.items()
            ),
        ]
    }
    # The short forms, which validators expand before the models see them.
    sections["Sibling"] = {"anyOf": [{"type": "string"}, sections["Sibling"]]}
    no_scale = [name for name, kind in KINDS.items() if kind.default_scale or not kind.rated]
    sections["Question"]["required"].remove("scale")
    sections["Question"]["anyOf"] = [
        {"required": ["scale"]},
        {"required": ["kind"], "properties": {"kind": {"enum": no_scale}}},
    ]
    campaign = sections.pop("Config") | {"title": "A pairgauge campaign"}
    return {"$schema": _AsTyped.schema_dialect, **campaign, "$defs": sections}
