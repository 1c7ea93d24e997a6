import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from epiloom.readers.arrays import public_manifest
from epiloom.simulate import sequence
from studies.releases import CLASSIC, ROOT, STRICT
from studies.runs import BIN, ENGINES, Launcher, differing, tables, words

pytestmark = [pytest.mark.nextflow, pytest.mark.xdist_group("nextflow")]


def test_the_demo_runs_every_engine_from_idat_files_in_batches(tmp_path):
    launcher, options = Launcher(tmp_path), ["--export", "beta", "--covariates", "age,sex,cells,surrogates"]
    done = launcher.run("-profile", "test", "--task_mb", 200, *options)
    assert done.count("ingest read") > 1
    assert set(ENGINES.split(",")) < {path.name for path in (tmp_path / "results").iterdir()}
    assert differing(tables(tmp_path / "results"), launcher.epiloom("demo", *options)) == []


def test_a_screen_and_a_region_test_run_on_sample_files_under_the_strict_parser(tmp_path, cohort):
    """The first three files are missing, which a screen must survive. The array is told from the others."""
    cohort = replace(cohort, sites=cohort.sites.assign(probe=cohort.sites["probe"].str.replace("sim0", "cg9")))
    launcher = Launcher(tmp_path, STRICT, {"EPILOOM_MIRROR": str(tmp_path / "mirror")})
    options = cohort.write(tmp_path / "in")
    (tmp_path / "mirror").mkdir()
    shutil.move(options["manifest"], tmp_path / "mirror" / public_manifest("HM450", "hg19").rpartition("/")[2])
    del options["matrix"], options["manifest"]
    sheet = cohort.sheet.assign(file=cohort.sheet["sample"] + " betas.csv")
    sheet.to_csv(options["input"], index=False)
    for name, beta in zip(sheet["file"][3:], cohort.beta.T[3:], strict=True):
        pd.DataFrame({"probe": cohort.sites["probe"], "beta": beta}).to_csv(tmp_path / "in" / name, index=False)
    (tmp_path / "params.yml").write_text("clinical-outlier:\n  zscores: true\nregistry: unused\n")
    options |= {"engines": "clinical-outlier,remedy", "clinical-outlier.alpha": 0.0001, "comethylation.min-cpgs": 4}
    done = launcher.run("-params-file", "params.yml", "--task_mb", 10, *words(options))
    # This release's checker knows no option inside a selector.
    assert [line for line in done.output.splitlines() if "WARN" in line and "process.withLabel" not in line] == []
    assert done.count("ingest read") > 2
    direct = launcher.epiloom("run", "--params-file", "params.yml", *words(options))
    assert differing(tables(tmp_path / "results"), direct) == []


@pytest.mark.slow
def test_real_data_gives_the_tables_of_epiloom_run(tmp_path, reference_data, table):
    betas, sheet = table("regions/real_betas_chr22", index_col=0), table("regions/real_pheno")
    sheet[sheet["Sample"].isin(betas.columns)].rename(columns={"Sample": "sample"}).to_csv(
        tmp_path / "s.csv", index=False
    )
    options = {
        "input": "s.csv",
        "matrix": reference_data / "regions" / "real_betas_chr22.tsv.gz",
        "manifest": reference_data / "regions" / "real_positions_hg19.tsv.gz",
        **{"mask": "none", "genome": "hg19", "phenotype": "stage", "engines": "comethdmr"},
    }
    launcher = Launcher(tmp_path)
    done = launcher.run("--blocks", 3, *words(options))
    assert done.count("comethdmr fit") == 3
    ours = tables(tmp_path / "results")
    assert ours["comethdmr/regions.tsv"].count(b"\n") > 10
    assert differing(ours, launcher.epiloom("run", *words(options))) == []


@pytest.mark.slow
def test_the_real_oesophagus_cohort_runs_from_sheet_to_report(tmp_path, reference_data):
    arrays = reference_data / "arrays"
    options = {
        "input": arrays / "esophagus_chr10_samples.tsv.gz",
        "matrix": arrays / "esophagus_chr10_beta.tsv.gz",
        "manifest": arrays / "hm450_positions.tsv.gz",
        **{"genome": "hg19", "phenotype": "group", "baseline": "control", "covariates": "age", "engines": ENGINES},
    }
    launcher = Launcher(tmp_path, STRICT)
    launcher.run(*words(options))
    ours = tables(tmp_path / "results")
    for name in ("comethdmr", "remedy"):
        regions = pd.read_csv(tmp_path / "results" / name / "regions.tsv", sep="\t")
        assert len(regions) == 75 and regions["significant"].any()  # as many as the first release found
    assert "64 samples" in (tmp_path / "results" / "report.html").read_text()
    assert differing(ours, launcher.epiloom("run", *words(options))) == []


@pytest.mark.parametrize("parser", [pytest.param(CLASSIC, marks=pytest.mark.slow), STRICT])
def test_typed_limits_and_paths_from_home_reach_the_tasks(tmp_path, cohort, parser):
    """The sheet, a sample's file and the results are all named from `~`, in a file that no shell sees."""
    home = tmp_path / "home"
    options = cohort.write(home / "in", per_sample=True) | {"engines": "comethdmr", "outdir": "~/res"}
    sheet = pd.read_csv(options["input"])
    sheet.loc[0, "file"] = "~/in/" + sheet.at[0, "file"]
    sheet.to_csv(options["input"], index=False)
    (tmp_path / "params.json").write_text(json.dumps(options).replace(str(home), "~"))
    (tmp_path / "fields.config").write_text("trace.fields = 'name,status,cpus,memory'\n")
    launcher = Launcher(tmp_path, parser, {"HOME": str(home)})
    done = launcher.run("-c", "fields.config", "-params-file", "params.json", "--max_memory", "1.5GB", "--threads", 1)
    assert {(task["cpus"], task["memory"]) for task in done.tasks} == {("1", "1 GB"), ("1", "1.5 GB")}
    assert differing(tables(home / "res"), launcher.epiloom("run", "--params-file", "params.json")) == []
    assert not (tmp_path / "~").exists()


def test_a_sites_own_resource_limits_hold(tmp_path):
    (tmp_path / ".home").mkdir()
    site = "process.resourceLimits = [memory: 900.MB]\ntrace.fields = 'name,status,memory'\n"
    (tmp_path / ".home" / "config").write_text(site)
    assert [task["memory"] for task in Launcher(tmp_path).run(fails=True).tasks] == ["900 MB"]


@pytest.mark.parametrize("parser", [CLASSIC, pytest.param(STRICT, marks=pytest.mark.slow)])
def test_another_pipeline_includes_the_workflow(tmp_path, parser):
    """It hands over sequenced samples and a stored model, and has parameters of the same names as ours."""
    options = sequence(8000, 8).write(tmp_path / "reads") | {"engines": "methylseg,remedy"}
    launcher = Launcher(tmp_path, parser)
    launcher.epiloom("run", *words(options | {"engines": "methylseg"}))
    model = shutil.copy(tmp_path / "direct" / "methylseg" / "model", tmp_path / "a $tored model")
    direct = launcher.epiloom("run", *words(options | {"methylseg.model": model}))

    parent = ROOT / "tests" / "pipeline" / "parent"
    done = launcher.run("--sheet", options["input"], "--model", model, "--genome", "none", pipeline=parent)
    assert done.count("methylseg") == 1
    emitted = [json.loads(line) for line in done.output.splitlines() if line.startswith('["')]
    by_kind = {kind: [row[1:] for row in emitted if row[0] == kind] for kind in ("table", "record", "report")}
    results = Path(by_kind["report"][0][0]).parent
    assert differing(tables(results), direct) == []
    assert ["remedy", f"{results}/remedy/regions.tsv"] in by_kind["table"]
    assert len(by_kind["record"]) == 8
    for meta, path in by_kind["record"]:
        assert json.loads((tmp_path / path).read_text())["sample"] == meta["id"]
    assert not (tmp_path / "results").exists()


@pytest.mark.slow
def test_a_lost_task_gives_no_results_even_if_failures_are_ignored(tmp_path):
    """A stored model needs no blocks, so only the samples of the second batch would be missing."""
    options = sequence(8000, 8).write(tmp_path / "reads") | {"engines": "methylseg"}
    launcher = Launcher(tmp_path)
    direct = launcher.epiloom("run", *words(options))
    options |= {"methylseg.model": tmp_path / "direct" / "methylseg" / "model", "task_mb": 0.5}
    (tmp_path / "lose.config").write_text("""process { withName: '.*:SPLIT:MAP' {
        errorStrategy = 'ignore'
        beforeScript = { task.tag.contains(' 2/') ? 'exit 1' : '' }
    } }""")
    done = launcher.run("-c", "lose.config", *words(options))
    assert done.count("ingest split 1/") == 1
    assert not (tmp_path / "results").exists()
    launcher.run("-resume", *words(options))
    assert differing(tables(tmp_path / "results"), direct) == []


def test_bad_input_ends_the_output_and_only_a_killed_task_is_retried(tmp_path, cohort):
    """The first attempt at planning is killed as if out of memory; the second finds the mistakes."""
    wrapper = tmp_path / "bin" / "epiloom-plan"
    wrapper.parent.mkdir()
    wrapper.write_text(f'#!/bin/sh\nmkdir "{tmp_path}/once" 2>&- && exit 137\nexec "{BIN}/epiloom-plan" "$@"\n')
    wrapper.chmod(0o755)
    (tmp_path / "fields.config").write_text("trace.fields = 'name,status,exit,memory'\n")
    launcher = Launcher(tmp_path, env={"PATH": f"{wrapper.parent}:{os.environ['PATH']}"})
    options = cohort.write(tmp_path / "in") | {"engines": "remedy", "remedy.metod": "published"}
    done = launcher.run("-c", "fields.config", *words(options), fails=True)
    assert [(task["exit"], task["memory"]) for task in done.tasks] == [("137", "1 GB"), ("2", "2 GB")]
    assert "There is no option --remedy.metod. Did you mean --remedy.method?" in done.output.split("\nERROR")[-1]
    assert "Traceback" not in done.output
    assert not (tmp_path / "results").exists()


def test_a_missing_file_is_named(tmp_path, cohort):
    options = cohort.write(tmp_path / "in") | {"engines": "remedy", "matrix": "no [such] file.csv"}
    done = Launcher(tmp_path).run(*words(options), fails=True)
    assert "--matrix: there is no file no [such] file.csv." in done.output
    assert "Exception" not in done.output


def test_a_stub_run_starts_every_process_and_publishes_nothing(tmp_path):
    done = Launcher(tmp_path, STRICT).run("-stub", "-profile", "test", "--images.theirs", "image")
    defined = {path.stem.upper() for path in (ROOT / "modules" / "processes").glob("*.nf")}
    assert defined <= {name.split()[0] for name in done.names()}
    assert not (tmp_path / "results").exists()


def test_help_lists_the_options_and_starts_nothing(tmp_path):
    done = Launcher(tmp_path).run("--help")
    assert all(option in done.output for option in ("--phenotype", "--remedy.method calibrated|published", "--queue"))
    assert done.tasks == []


@pytest.mark.parametrize(
    ("profile", "settings"),
    [
        ("awsbatch", ["process.executor = 'awsbatch'", "process.queue = 'q'", "aws.region = 'r'", "cliPath = '/a'"]),
        ("googlebatch", ["process.executor = 'google-batch'", "google.project = 'p'", "google.location = 'r'"]),
        (
            "azurebatch",
            [
                "process.executor = 'azurebatch'",
                "batch.accountName = 'b'",
                "storage.accountName = 's'",
                "registry.server = 'localhost'",
                "auto.vmType = 'Standard_E",
            ],
        ),
        ("slurm,apptainer,docker", ["process.executor = 'slurm'", "apptainer.enabled = true", "--network none"]),
    ],
)
def test_profiles_resolve(tmp_path, profile, settings):
    """Resolved only: no executor is started. `nextflow config` takes no parameters, so a copy sets them."""
    shutil.copytree(ROOT / "conf", tmp_path / "conf")
    values = {"queue": "q", "cloud_region": "r", "cloud_project": "p", "aws_cli": "/a", "azure_batch": "b"}
    given = "".join(f"params.{name} = '{value}'\n" for name, value in (values | {"azure_storage": "s"}).items())
    (tmp_path / "nextflow.config").write_text(given + (ROOT / "nextflow.config").read_text())
    resolved = Launcher(tmp_path, STRICT).call("config", "-flat", "-profile", profile).output
    assert [setting for setting in settings if setting not in resolved] == []


def test_a_cloud_profile_says_what_it_lacks(tmp_path):
    """The check alone is called, so that no cloud's executor starts."""
    (tmp_path / "check.nf").write_text("""workflow {
        base = [registry: 'localhost', task_mb: 1000]
        println(Launch.problems(base + [queue: 'q'], 'test,awsbatch', '/local/work').join(' '))
        whole = base + [registry: 'r', cloud_project: 'p', cloud_region: 'x']
        println(Launch.problems(whole, 'googlebatch', 'gs://b/w'))
        println(Launch.problems(base, 'slurm,apptainer', '/work'))
    }""")
    lacking, complete, apptainer = (
        Launcher(tmp_path).call("-q", "run", "check.nf", "-lib", ROOT / "lib").output.splitlines()
    )
    assert all(name in lacking for name in ("--cloud_region", "--aws_cli", "--registry", "-work-dir s3://"))
    assert "--queue" not in lacking
    assert complete == "[]"
    assert "-profile apptainer needs --registry" in apptainer


def test_work_of_over_two_gigabytes_is_shared_out(tmp_path):
    """Three files of a gigabyte, whose sizes each fit an integer of 32 bits, while their sum does not."""
    (tmp_path / "check.nf").write_text(f"""
    include {{ batched; fitsOneTask; sizeOf; units }} from '{ROOT}/modules/tasks'
    workflow {{
        def files = ['a', 'b', 'c'].collectEntries {{ ['samples/' + it, [[folder: file('.'), size: 1000000000]]] }}
        def step = [group: 'own', over: 'samples', beside: [], reads: [], weight: 1]
        def run = [steps: [step], begun: [], options: [:], files: files as TreeMap, addresses: [:]]
        println([fitsOneTask(run, 'own'), batched(units(run, step), 1e9d).size(), sizeOf(run, files.keySet())])
    }}""")
    assert Launcher(tmp_path).call("-q", "run", "check.nf").output.strip() == "[false, 3, 3000000000]"
