"""The engine's options."""

from pydantic import Field

from epiloom import ModelFile, Options, PublicFile, TableFile

NAME = "episignatures"
PUBLISHED = "published"
WORKBOOK = PublicFile(
    url="https://raw.githubusercontent.com/JorisVermeeschLab/NSBEpi/7e3326a846b46a4d25b3ec72e60bdee3907865d7"
    "/data/methylation_data_illumina_nanopore_samples_controls.xlsx",
    sha256="b3014c373baa026d879414a84551994f319acb5a553c68fa3f526bca18a67466",
    credit="the signatures of Aref-Eshghi et al. (2020), as placed on hg38 by Geysens et al. (2025)",
    terms="No licence is stated. Check that your use is allowed, and do not pass the file on.",
)


class SignatureOptions(Options):
    signatures: TableFile = Field(
        None,
        description="A published workbook, or a table of `signature probe case_mean control_mean`; "
        "by default the 34 published signatures on hg38, downloaded once",
    )
    reference: ModelFile = Field(
        None, description="A stored reference to score against, in place of controls and signatures"
    )
    tissue: str | None = Field(None, description="The samples' tissue, unless the sheet has a `tissue` column")
    preprocessing: str | None = Field(
        None, description="How the values were made, unless the sheet has a `preprocessing` column"
    )
