"""episignatures on real nanopore samples, as they are and made harder; on real arrays; and one patient's time."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import epiloom
from studies import nanopore
from studies.cohorts import array_cohort
from studies.common import bare_read, cost, markdown, publish, table

DATA = nanopore.load(table)
TRUTH = DATA.sheet.set_index("sample")["nsbepi_call"]
PATIENTS, CONTROLS = (TRUTH.index[DATA.sheet["group"] == group] for group in ("patient", "control"))
EFFECTS = (
    DATA.all_probes.assign(effect=DATA.all_probes["case_mean"] - DATA.all_probes["control_mean"])
    .pivot(index="probe", columns="signature", values="effect")
    .fillna(0)
)


def scored(model, beta, depth=None, sites=DATA.sites):
    return nanopore.scored(model, sites, beta, depth)


def words(samples, truth):
    return ", ".join(f"{count} {outcome}" for outcome, count in nanopore.tally(samples, truth).items() if count)


def row(label, *trials):
    found = pd.concat(trials)
    patients, controls = found[found.index.isin(PATIENTS)], found[found.index.isin(CONTROLS)]
    return label, words(patients, TRUTH[patients.index]), words(controls, TRUTH[controls.index])


def on_nanopore():
    rng, beta, model = np.random.default_rng(1), DATA.beta, DATA.model(DATA.beta[CONTROLS])
    yield row("As they are", scored(model, beta))
    own = DATA.model(beta[CONTROLS], DATA.own_probes)
    yield row("Each signature known only at its own probes", scored(own, beta))
    for shift in (-0.1, 0.1):
        yield row(f"Every beta moved by {shift:+}", scored(model, (beta + shift).clip(0, 1)))
    yield row("30% of the probes missing", scored(model, beta.mask(rng.random(beta.shape) < 0.3)))
    for depth in (10, 5):
        trials = (scored(model, *nanopore.reads(beta, depth, rng)) for _ in range(5))
        yield row(f"Resampled to {depth} reads, 5 times", *trials)
    draws = (rng.permutation(CONTROLS)[:10] for _ in range(5))
    trials = (scored(DATA.model(beta[each]), beta.drop(columns=each)) for each in draws)
    yield row("10 controls, drawn 5 times", *trials)
    left_out = []
    for name in sorted(set(TRUTH) - {"none"}):
        without = DATA.model(beta[CONTROLS], DATA.all_probes[DATA.all_probes["signature"] != name])
        left_out.append(scored(without, beta[TRUTH.index[name == TRUTH]]))
    yield row("The patient's own signature removed", *left_out)
    for label, share in [("Simulated: each published effect added to 10 of the controls", 1), ("Half of that", 0.5)]:
        effects = share * EFFECTS.loc[beta.index]
        planted = (effects.add(beta[name], axis=0).clip(0, 1).set_axis([name] * 34, axis=1) for name in CONTROLS[::2])
        yield label, words(pd.concat(scored(model, each) for each in planted), np.tile(EFFECTS.columns, 10)), ""


def on_arrays():
    """No array patients are at hand, so the published effects are moved to other probes of about the same level."""
    block, sheet = array_cohort(table, "blood_gse42861_variable")
    beta = pd.DataFrame(block.beta(), block.sites["probe"], sheet["sample"])
    controls = sheet["sample"][sheet["group"] == "control"][:25]
    names = EFFECTS.columns[:24]
    own = DATA.own_probes[DATA.own_probes["signature"].isin(names)].drop_duplicates("probe").sort_values("control_mean")
    places = np.linspace(0, len(beta) - 1, len(own)).round().astype(int)
    moved = pd.Series(beta[controls].mean(axis=1).sort_values().index[places], own["probe"])
    signatures = DATA.all_probes[DATA.all_probes["signature"].isin(names) & DATA.all_probes["probe"].isin(moved.index)]
    design = epiloom.make_design({"sample": controls, "group": "control"}, phenotype="group", baseline="control")
    files = {"signatures": signatures.assign(probe=signatures["probe"].map(moved))}
    model = epiloom.analyse("episignatures", block.keep_samples(beta.columns.isin(controls)), design, files=files).model
    others, truth = beta.drop(columns=controls), np.resize(names, len(sheet) - len(controls))
    effects = EFFECTS.loc[moved.index, truth].set_axis(moved).reindex(beta.index, fill_value=0).to_numpy()
    for label, shift in [("As they are", 0), ("Every beta moved by -0.1", -0.1)]:
        planted, plain = (
            scored(model, (each + shift).clip(0, 1), sites=block.sites) for each in (others + effects, others)
        )
        yield label, words(planted, truth), words(plain, ["none"] * len(plain))


def one_patient():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        options = DATA.write(folder)
        epiloom.run(**options, outdir=folder / "lab", threads=1)
        DATA.sheet[:1].to_csv(folder / "patient.csv", index=False)
        given = [word for key in ("matrix", "manifest", "genome", "mask") for word in (f"--{key}", options[key])]
        given += ["--input", folder / "patient.csv", "--outdir", folder / "out", "--threads", 1]
        given += ["--engines", "episignatures", "--episignatures.reference", folder / "lab/episignatures/reference"]
        seconds = min(cost(Path(sys.executable).with_name("epiloom"), "run", *given).cpu for _ in range(2))
        return seconds, bare_read(options["matrix"]).cpu


def main():
    real = pd.DataFrame(on_nanopore(), columns=["Condition", "Patients", "Controls"])
    arrays = pd.DataFrame(on_arrays(), columns=["Condition", "With an effect added", "Without"])
    seconds, floor = one_patient()
    publish(
        "episignatures",
        f"""
## episignatures

These are the 10 real patients and 20 real controls, read by nanopore, of Geysens et al. (2025), scored for the 34
published signatures. No control is in its own reference. **The method's constants and guards were chosen on these
samples, so expect worse on others.** The diagnoses are not public. `right` and `wrong` are positive results that agree
or disagree with those authors' classifier, so that truth is model-labelled. It calls 9 patients, and misses the tenth.
The source has no read counts, so resampling adds new noise to that of the original reads.

{markdown(real)}

No real patient has been tried on an array. Here 24 of the published signatures are moved to other probes of a similar
level, among 3,000 mostly variable probes of real 450K blood (GSE42861). The reference has 25 controls, and 75 other
people are scored, of whom 50 have rheumatoid arthritis. The limit on one probe's pull was added after seeing these.

{markdown(arrays)}

One patient takes {seconds:.1f} CPU seconds with `epiloom run`, from a matrix of the signatures' 3,642 probes and a
stored reference to the printable page. A bare read takes {floor:.1f}. A whole genome adds the time to read its file.
""",
    )


if __name__ == "__main__":
    main()
