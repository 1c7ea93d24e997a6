"""The reference cohorts of the region engines, as blocks."""

from dataclasses import replace

import numpy as np

import epiloom


def reference_cohort(table, name):
    """The block and sheet of `real`, `syn`, `synmiss`, or `real_betas_ex1` and so on, clipped as R's answers were."""
    real = name.startswith("real")
    file = "real_betas_chr22" if name == "real" else name if real else f"{name}_betas"
    betas = table(f"regions/{file}", index_col=0)
    sites = table("regions/real_positions_hg19" if real else "regions/syn_regions").set_index("probe")
    sheet = table("regions/real_pheno" if real else "regions/syn_pheno").set_index("Sample").loc[betas.columns]
    block = epiloom.make_block(sites.loc[betas.index].rename_axis("probe").reset_index(), betas.to_numpy(), clip=0.001)
    return block, sheet.rename_axis("sample").reset_index()


def array_cohort(table, name):
    """The block and sheet of a 450K cohort in `arrays`, such as `esophagus_chr10`."""
    betas, sheet = table(f"arrays/{name}_beta", index_col=0), table(f"arrays/{name}_samples")
    sites = table("arrays/hm450_positions", usecols=["probe", "chrom", "pos"]).set_index("probe").loc[betas.index]
    return epiloom.make_block(sites.rename_axis("probe").reset_index(), betas[sheet["sample"]].to_numpy()), sheet


def real_cohorts(table):
    """Every real cohort of at least 20 people that has neighbouring CpGs, as a block."""
    colon = table("segmentation/tcga_coad_chr21_hg19")
    tumours = colon.filter(regex="-01A$").to_numpy()  # the normals come from the same people
    return {
        "blood": array_cohort(table, "blood_gse42861_variable")[0],
        "blood, chrX": array_cohort(table, "blood_chrx")[0],
        "colon tumours": epiloom.make_block(colon.assign(pos=colon["start"] + 1), tumours),
        "cortex": replace(reference_cohort(table, "real")[0], clip=0.01),
        "oesophagus": array_cohort(table, "esophagus_chr10")[0],
    }


def scattered_cohorts(table):
    """Real cohorts whose probes have no neighbours, so that only a test of single CpGs can use them."""
    lung = table("bayes/cancer_demo").merge(table("bayes/normal_demo"), on=["CpG_ID", "Chromosome"])
    lung = table("bayes/demo_positions").merge(lung).query("all_missing == 0").rename(columns={"pos_hg19": "pos"})
    return {
        "blood, random probes": array_cohort(table, "blood_gse42861")[0],
        "colon, random probes": array_cohort(table, "tcga_coad")[0],
        "lung, random probes": epiloom.make_block(lung, epiloom.to_beta(lung.iloc[:, 5:].to_numpy() / np.log(2))),
    }
