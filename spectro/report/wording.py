"""A model's input and training, in words for its card."""

from spectro.models.classifier import Config
from spectro.models.recipe import Recipe


def describe_input(config: Config) -> str:
    text = f"Audio in any common format, of about {config.typical_clip_s:.2g} s, in mono and peak-normalised."
    if config.speed != 1:
        text += f" It is played at {config.speed:g} times its speed, to fit the model's band."
    return " ".join([text, *dict.fromkeys(map(_picture, config.recipe.members or [config.recipe]))]).strip()


def describe_training(recipe: Recipe, *, seed: int, steps: int) -> str:
    if recipe.kind != "network":
        return f"Fitted with seed {seed}."
    schedule, how = recipe.schedule, recipe.augment
    used = {
        "time shifts": how.shift,
        "stretching": how.stretch or how.pitch,
        "spectral tilt": how.tilt,
        "SpecAugment": how.spec_augment,
        "MixUp": "mixup" in how.mix,
        "CutMix": "cutmix" in how.mix,
        "mixture masking": how.mixture_masking,
        "added noise, in prediction too": how.noise_folder,
    }
    return (
        f"{steps:,} steps of {schedule.batch_size} windows with {schedule.loss}, {schedule.optimiser}, "
        f"a learning rate of {schedule.learning_rate:g} ({schedule.policy}) and seed {seed}"
        + (", from pretrained weights" if recipe.network.pretrained else "")
        + f". Augmentation: {', '.join(name for name, on in used.items() if on) or 'none'}."
    )


def _picture(recipe: Recipe) -> str:
    settings = recipe.input
    if recipe.kind in ("transfer", "ensemble"):
        return ""
    return (
        f"At {settings.rate:,} Hz{', and cut to the part where something happens' if settings.focus else ''}, "
        f"it becomes a {f'{settings.mel_bands}-band mel' if settings.mel_bands else 'linear'} spectrogram "
        f"(FFT {settings.fft_size}, window {settings.window_size}, hop {settings.hop_size}) in "
        f"{'PCEN' if settings.scale == 'pcen' else 'dB'}{', denoised with wavelets' if settings.denoise else ''}."
        + (f" Probabilities are averaged over windows of {settings.window_s:.3g} s." if settings.window_s else "")
        + {
            "spectrogram": "",
            "speaker": " The network sees only F0, age and sex.",
            "both": " F0, age and sex are added as rows.",
        }[settings.rows]
    )
