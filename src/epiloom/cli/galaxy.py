"""Galaxy tools for the installed engines, generated from their option models."""

from pathlib import Path

from jinja2 import Environment

from epiloom.engines import plugins
from epiloom.engines.jobs import tagged
from epiloom.errors import InputError
from epiloom.planning import describe
from epiloom.planning.params import snake
from epiloom.planning.settings import Settings
from epiloom.version import __version__

SET_BY_THE_TOOL = ("engines", "finder", "outdir", "threads")

# What users type reaches Epiloom in a JSON file and never passes through the shell, so it needs no sanitising.
TOOL = """\
{% macro parameter(option) %}
{% set common = {"name": option.name, "label": option.name, "help": option.description} | xmlattr %}
{% set optional = "false" if option.required or option.default_text else "true" %}
{% if option.type == "file" %}
<param{{ common }} type="data" format="data" optional="{{ optional }}"/>
{%- elif option.choices %}
<param{{ common }} type="select" optional="{{ optional }}">
{% for choice in option.choices %}
    <option value="{{ choice }}"{% if choice == option.default_text %} selected="true"{% endif %}>{{ choice }}</option>
{% endfor %}
</param>
{%- elif option.type == "boolean" %}
<param{{ common }} type="boolean" checked="{{ option.default_text or 'false' }}"/>
{%- elif option.type in ("integer", "number") %}
<param{{ common }} type="{{ 'integer' if option.type == 'integer' else 'float' }}" \
value="{{ option.default_text }}" optional="{{ optional }}"/>
{%- else %}
<param{{ common }} type="text" value="{{ option.default_text }}" optional="{{ optional }}">
    <sanitizer sanitize="false"/>
</param>
{%- endif %}
{% endmacro %}
<tool id="epiloom_{{ id }}" name="Epiloom {{ engine.name }}" version="{{ version }}+galaxy0" profile="24.0">
    <description>{{ engine.kind }} for DNA methylation</description>
    <requirements>
        <requirement type="package" version="{{ host_version }}">epiloom</requirement>
    </requirements>
    <version_command>epiloom --version</version_command>
    <command detect_errors="exit_code"><![CDATA[
#import re
mkdir inputs && cp '$input' inputs/.sheet &&
#for $file in $files or []
ln -s '$file' 'inputs/${re.sub("[^A-Za-z0-9_.+-]", "_", $file.element_identifier)}' &&
#end for
epiloom run --params-file '$options' --engines {{ engine.name }} --input inputs/.sheet
--outdir results --threads "\\${GALAXY_SLOTS:-1}"
{% for option in files %}
#if ${{ option }}
--{{ option }} '${{ option }}'
#end if
{% endfor %}
&& python -m zipfile -c results.zip results
    ]]></command>
    <configfiles>
        <inputs name="options" filename="options.json"/>
    </configfiles>
    <inputs>
{% for option in host %}
        {{ parameter(option) | indent(8) }}
{% endfor %}
        <param name="files" type="data" format="data" multiple="true" optional="true" label="Per-sample files" \
help="Named as in the sheet's file column, with _ for any character but letters, digits and . + -"/>
{% for name, options in sections.items() if options %}
        <section name="{{ name }}" title="Options of {{ name }}">
{% for option in options %}
            {{ parameter(option) | indent(12) }}
{% endfor %}
        </section>
{% endfor %}
    </inputs>
    <outputs>
        <data name="report" format="html" from_work_dir="results/report.html" label="${tool.name}: report"/>
        <data name="table" format="tabular" from_work_dir="results/{{ engine.name }}/{{ table }}" \
label="${tool.name}: {{ table }}"/>
{% for name in stored %}
        <data name="stored" format="zip" from_work_dir="results/{{ engine.name }}/{{ name }}" \
label="${tool.name}: {{ name }}"/>
{% endfor %}
        <data name="everything" format="zip" from_work_dir="results.zip" label="${tool.name}: all results"/>
    </outputs>
    <tests>
        <test expect_num_outputs="{{ 3 + stored | length }}">
            <param name="input" value="samples.csv"/>
            <param name="matrix" value="betas.csv.gz"/>
            <param name="manifest" value="manifest.csv"/>
            <param name="genome" value="hg19"/>
            <param name="phenotype" value="group"/>
            <param name="baseline" value="control"/>
            <output name="table">
                <assert_contents>
                    <has_n_lines min="10"/>
                </assert_contents>
            </output>
        </test>
    </tests>
    <help><![CDATA[
{{ engine.description | safe }}

Give a sample sheet, and either a matrix or a file for each sample. The report opens offline once downloaded.
    ]]></help>
    <citations>
        <citation type="bibtex">@misc{ {{- id }}, title = { {{- engine.citation -}} }}</citation>
    </citations>
</tool>
"""


def tool(name: str) -> str:
    """The engine's tool, as XML."""
    plugin = plugins.load(name)
    engine, tests_regions = plugin.engine, plugin.engine.kind == "region-test"
    chosen = [engine, *([plugins.load(Settings.model_fields["finder"].default).engine] if tests_regions else [])]
    host = [option for option in describe.options(Settings) if option.name not in SET_BY_THE_TOOL]
    sections = {snake(each.name): describe.options(each.options) for each in chosen}
    # The sheet is copied beside the per-sample files, which its paths are relative to.
    files = [option.name for option in host if option.type == "file" and option.name != "input"]
    files += [
        f"{key}.{option.name}" for key, options in sections.items() for option in options if option.type == "file"
    ]
    template = Environment(autoescape=True, trim_blocks=True, keep_trailing_newline=True).from_string(TOOL)
    return template.render(
        id=snake(name),
        engine=engine,
        version=plugin.version,
        host_version=__version__,
        host=host,
        sections=sections,
        files=files,
        table="regions.tsv" if tests_regions else "samples.tsv",
        stored=tagged(engine.options, "model"),
    )


def write_tools(folder: Path, names: list[str]) -> None:
    """Replaces the tools that Epiloom wrote, and no other file."""
    tools = {folder / f"{name}.xml": tool(name) for name in names}
    others = [path for path in tools if path.exists() and not path.read_bytes().startswith(b'<tool id="epiloom_')]
    if others:
        raise InputError(*(f"{path} is not a tool of Epiloom's. Move it, or choose another folder." for path in others))
    folder.mkdir(parents=True, exist_ok=True)
    for path, xml in tools.items():
        path.write_text(xml, encoding="utf-8")
