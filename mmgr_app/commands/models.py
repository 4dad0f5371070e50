"""`mmgr models`."""

from collections.abc import Iterable, Mapping


def run_models() -> None:
    """List the models that can generate or judge, with prices and retirement dates.

    Name any other as BACKEND:ID, where BACKEND is gemini, vertex, openai, azure, compatible, sglang,
    vllm-omni, fal, diffusers or transformers. To give it a price, or to correct one, name a YAML file in
    MMGR_MODELS:

    \b
      models:
        my-model:
          modality: text
          served: {compatible: null}
          price: {input: 0.5, output: 2}  # Dollars per million tokens. Also: second, image.
    """
    from mmgr_core.modality import MODALITIES
    from mmgr_core.providers.catalog import Model, load_catalog
    from mmgr_generators import list_generator_names
    from mmgr_generators.baselines import BASELINES

    catalog = load_catalog()
    for modality in MODALITIES:
        print(f"{modality.capitalize()} models{', which can also judge' if modality == 'text' else ''}")
        for id_, entry in catalog.models.items():
            if entry.modality != modality:
                continue
            deployments = [Model(backend, id_, entry) for backend in entry.served]
            print(f"  {id_}{f'  (or {entry.aliases[0]})' if entry.aliases else ''}")
            details = [
                ", ".join(
                    deployment.backend
                    + (
                        f" ({'retired' if deployment.is_retired else 'ends'} {deployment.retirement_date})"
                        if deployment.retirement_date
                        else ""
                    )
                    for deployment in deployments
                ),
                str(deployments[0].price or "price not known"),
                entry.paper and f"in the paper: {entry.paper}",
                entry.successor and f"successor: {entry.successor}",
            ]
            defaults = entry.pipeline and _format_defaults(entry.pipeline.settings)
            for line in filter(None, ("; ".join(filter(None, details)), defaults, entry.note)):
                print(f"      {line}")
        print()
    print("Baselines, which are drawn by rule and are not models")
    _print_generators(BASELINES)
    print("Back ends and plug-ins, named as NAME or NAME:ID")
    _print_generators(name for name in list_generator_names() if name not in BASELINES)
    print(f"Prices and dates are as of {catalog.checked}. For any other model, see `mmgr models --help`.")


def _format_defaults(settings: Mapping[str, object]) -> str:
    units = {"size": "", "num_frames": " frames", "fps": " fps", "num_inference_steps": " steps"}
    return ", ".join(f"{settings[name]}{unit}" for name, unit in units.items() if name in settings)


def _print_generators(names: Iterable[str]) -> None:
    from mmgr_core.errors import MmgrError
    from mmgr_generators import get_generator_factory

    for name in names:
        try:
            description = get_generator_factory(name).description
        except MmgrError as error:  # A broken plug-in must not hide the others.
            description = str(error)
        print(f"  {name:<13} {description}")
    print()
