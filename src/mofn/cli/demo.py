"""`mofn demo`."""

import click

import mofn
from mofn.cli.infer import print_confidences
from mofn.cli.options import output_option
from mofn.cli.output import note, say
from mofn.grammar.printer import statement_text

_MOST_LITERALS = 7
_QUESTIONS = 3


@click.command()
@output_option("Keep the rule file, to question it yourself.")
def demo_command(output: str | None) -> None:
    """Train, extract, read the rules, and ask with most inputs missing."""
    from sklearn.datasets import load_breast_cancer
    from sklearn.model_selection import train_test_split

    data = load_breast_cancer(as_frame=True)
    table = data.data.rename(columns=lambda name: name.replace(" ", "_"))
    table["tumour"] = data.target_names[data.target]
    seen, unseen = train_test_split(table, test_size=0.25, random_state=0, stratify=data.target)

    say("1. Train a network", bold=True)
    click.echo("Wisconsin breast cancer data (Wolberg, Street and Mangasarian), from scikit-learn.")
    network = mofn.train(seen, target="tumour", holdout=0, progress=True)
    weights = sum(layer.weights.size for layer in network.layers)
    click.echo(f"{len(seen)} biopsies of {data.data.shape[1]} measurements; {weights:,} weights.")

    say("", "2. Extract its rules", bold=True)
    kb = mofn.extract(network, seen, max_literals=_MOST_LITERALS, max_weight=1, progress=True)
    for rule in kb.rules:
        click.echo(statement_text(rule, kb))
    click.echo("Each member that holds adds the confidence, the number in front, to the log-odds.")

    say("", f"3. Test them on {len(unseen)} biopsies that neither has seen", bold=True)
    score = mofn.score(kb, unseen, network=network)
    click.echo(f"The {kb.literal_count} literals agree with the network on {score.fidelity:.1%}.")
    click.echo(f"Accuracy: rules {score.accuracy:.1%}, network {score.network_accuracy:.1%}.")

    say("", "4. Ask about one of them, measuring only what tells most", bold=True)
    biopsy = unseen.iloc[0]
    evidence: dict[str, float] = {}
    click.echo("With nothing known:")
    print_confidences(kb, evidence, mofn.infer(kb, evidence))
    for _ in range(_QUESTIONS):
        if (name := mofn.next_question(kb, "tumour", evidence).best) is not None:
            evidence[name] = biopsy[name]
            click.echo(f"\nAdding {name} = {biopsy[name]:g}:")
            print_confidences(kb, evidence, mofn.infer(kb, evidence))
    if kb.profiles and evidence:
        _print_informed(kb, *next(iter(evidence.items())))
    missing = data.data.shape[1] - len(evidence)
    click.echo(f"\n{missing} measurements were never taken. The tumour was {biopsy['tumour']}.")

    if output is not None:
        mofn.save(kb, output)
        note(f"Saved {output}. Try: mofn shell {output}")


def _print_informed(kb: mofn.KnowledgeBase, name: str, value: float) -> None:
    """The unmeasured input of a rule that one measurement says most about."""
    before, after = mofn.infer(kb), mofn.infer(kb, {name: value})
    own = kb.keys_for(name)
    others = [a for rule in kb.rules for a in rule.atoms if a in kb.inputs and a not in own]
    if atom := max(others, key=lambda atom: abs(after[atom] - before[atom]), default=None):
        click.echo(
            f"\nOne fact informs another, through the base's {len(kb.profiles)} profiles: "
            f"{name} alone\nmoved the probability of {kb.spell(atom)} "
            f"from {before[atom]:.2f} to {after[atom]:.2f}."
        )
