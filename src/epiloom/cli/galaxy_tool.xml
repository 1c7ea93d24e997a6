{# What users type reaches Epiloom in a JSON file and never passes through the shell, so it needs no sanitising. #}
{% macro parameter(field) %}
{% set common = {"name": field.name, "label": field.name, "help": field.help} | xmlattr %}
{% set optional = "false" if field.required or field.value else "true" %}
{% if field.choices %}
<param{{ common }} type="select"{% if field.multiple %} multiple="true"{% endif %} optional="{{ optional }}">
{% for choice in field.choices %}
    <option value="{{ choice }}"{% if choice in field.value.split(",") %} selected="true"{% endif %}>{{ choice }}</option>
{% endfor %}
</param>
{%- elif field.type == "file" %}
<param{{ common }} type="data" format="data" optional="{{ optional }}"/>
{%- elif field.type == "boolean" %}
<param{{ common }} type="boolean" checked="{{ field.value or 'false' }}"/>
{%- elif field.type in ("integer", "number") %}
<param{{ common }} type="{{ 'integer' if field.type == 'integer' else 'float' }}" value="{{ field.value }}" optional="{{ optional }}"/>
{%- else %}
<param{{ common }} type="text" value="{{ field.value }}" optional="{{ optional }}">
    <sanitizer sanitize="false"/>
</param>
{%- endif %}
{% endmacro %}
<tool id="epiloom_{{ id }}" name="Epiloom {{ title }}" version="{{ version }}+galaxy0" profile="24.0">
    <description>{{ kind }} for DNA methylation</description>
    <requirements>
        <requirement type="package" version="{{ host_version }}">epiloom</requirement>
    </requirements>
    <version_command>epiloom --version</version_command>
    <command detect_errors="exit_code"><![CDATA[
#import re
mkdir -p inputs/.options && cp '$input' inputs/.sheet &&
#for $file in list($files or []) + list($idats or [])
## Galaxy takes the ending off a collection's names.
#set $link = re.sub(r"(_Grn|_Red)\Z", r"\1.idat", re.sub("[^A-Za-z0-9_.+-]", "_", $file.element_identifier))
ln -s '$file' 'inputs/$link' &&
#end for
{% for field in passed if not field.choices %}
#if ${{ field.path }}
ln -s '${{ field.path }}' inputs/.options/{{ field.option }} &&
#end if
{% endfor %}
{{ confine }}=inputs epiloom run --params-file '$options' --input inputs/.sheet
--engines {% if follows %}'$engines',{% endif %}{{ name }} --outdir results --threads "\${GALAXY_SLOTS:-1}"
{% for field in passed %}
#if ${{ field.path }}
--{{ field.option }} {% if field.choices %}'${{ field.path }}'{% else %}inputs/.options/{{ field.option }}{% endif +%}
#end if
{% endfor %}
&& python -m zipfile -c results.zip results
    ]]></command>
    <configfiles>
        <inputs name="options" filename="options.json"/>
    </configfiles>
    <inputs>
{% for field in host %}
        {{ parameter(field) | indent(8) }}
{% endfor %}
        <param name="files" type="data" format="data" multiple="true" optional="true" label="Per-sample files" help="Named as in the sheet's file column, with _ for any character but letters, digits and . + -"/>
        <param name="idats" type="data_collection" collection_type="list" format="data" optional="true" label="IDAT files" help="A list of both colours of every sample, under the scanner's or GEO's names"/>
{% for name, fields in sections.items() if fields %}
        <section name="{{ name }}" title="Options of {{ name }}">
{% for field in fields %}
            {{ parameter(field) | indent(12) }}
{% endfor %}
        </section>
{% endfor %}
    </inputs>
    <outputs>
        <data name="report" format="html" from_work_dir="results/report.html" label="${tool.name}: report"/>
{% if follows %}
        <collection name="tables" type="list" label="${tool.name}: tables">
            <discover_datasets pattern="(?P&lt;designation&gt;.+)\.tsv$" directory="results/{{ name }}" format="tabular"/>
        </collection>
{% else %}
        <data name="table" format="tabular" from_work_dir="results/{{ table }}" label="${tool.name}: {{ table.partition("/")[2] }}"/>
{% endif %}
{% for file in stored %}
        <data name="stored" format="zip" from_work_dir="results/{{ name }}/{{ file }}" label="${tool.name}: {{ file }}"/>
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
            <output name="{{ 'report' if follows else 'table' }}">
                <assert_contents>
                    <has_n_lines min="10"/>
                </assert_contents>
            </output>
        </test>
    </tests>
    <help><![CDATA[
{{ description | safe }}

Give a sample sheet, and a matrix, a file for each sample or a collection of IDAT files. The report opens offline once
downloaded.
    ]]></help>
    <citations>
        <citation type="bibtex">@misc{ {{- id }}, title = { {{- citation -}} }}</citation>
    </citations>
</tool>
