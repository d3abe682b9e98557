import itertools
import runpy
from pathlib import Path

from setuptools import find_packages, setup

HERE = Path(__file__).parent

# TensorFlow 1.15 and 2.15 have the Estimator and seq2seq, the second through addons, which has no
# wheel for Windows or for Linux on Arm. Everywhere else the package brings the current TensorFlow,
# but for Python 3.8 and Intel Macs, which it has no wheel for.
X86 = 'platform_machine == "x86_64"'  # Windows calls it AMD64
TF_1 = f'python_version == "3.7" and ({X86} or platform_machine == "AMD64")'
TF_2 = (
    f'python_version >= "3.9" and python_version <= "3.11" and ({X86} or sys_platform == "darwin")'
    ' and sys_platform != "win32"'
)
TF_CURRENT = (
    '((python_version >= "3.12" and (sys_platform != "darwin" or platform_machine == "arm64"))'
    ' or (python_version >= "3.9" and sys_platform != "darwin" and platform_machine != "x86_64"))'
    ' and platform_machine != "ARM64"'  # Windows on Arm
)
FEATURES = {
    "bleu": ["sacrebleu>=2.3"],
    "documents": ["pypdfium2>=5"],
    "serve": ["fastapi>=0.100", "uvicorn>=0.22"],
    "hub": ["huggingface-hub>=0.16"],
    # Later ones need a newer ml-dtypes than TensorFlow 2.15 allows.
    "onnx": ['onnx<1.19; python_version < "3.12"', 'onnx; python_version >= "3.12"', "onnxruntime"],
}
PEERS = ("faiss-cpu", "langchain-classic", "langchain-community", "langchain-openai", "openai")
FEATURES["teacher"] = [*FEATURES["hub"], *FEATURES["onnx"]]
FEATURES["subwords"] = FEATURES["hub"]  # so that earlier install commands still work

setup(
    name="skipthought",
    version=runpy.run_path(str(HERE / "skipthought" / "version.py"))["VERSION"],
    description="Train a skip-thought sentence encoder on your own text",
    long_description=(HERE / "README.md").read_text("utf-8"),
    long_description_content_type="text/markdown",
    license="MIT",
    packages=[
        *find_packages(include=["skipthought", "skipthought.*"]),
        "skipthought.config.recipes",
    ],
    package_dir={"skipthought": "skipthought", "skipthought.config.recipes": "configs"},
    package_data={
        "skipthought": [
            "py.typed",
            "text/*.yaml",
            *(f"**/*.{kind}" for kind in ("html", "css", "js")),
        ],
        "skipthought.config.recipes": ["*.yaml"],
    },
    python_requires=">=3.7",
    install_requires=[
        "click>=8.1",
        "filelock>=3.12",
        'gensim>=4.2,<5; python_version < "3.9"',
        # Earlier ones cannot be imported beside SciPy 1.13. It has no wheel for Python 3.14.
        'gensim>=4.3.3,<5; python_version >= "3.9" and python_version < "3.14"',
        'importlib-metadata>=3.6; python_version < "3.10"',
        "jinja2>=3.1",
        "loky>=3.4",
        "markdown-it-py>=2.2",
        "matplotlib>=3.5",
        "numba>=0.56",
        # Later ones have no wheel for Intel Macs.
        f'numba<0.63; {X86} and sys_platform == "darwin"',
        "numpy>=1.18",
        "openpyxl>=3.1",
        "pydantic>=2.5,<3",
        'pystemmer>=2.2; python_version >= "3.8"',
        'pystemmer>=2.2,<3.1; python_version == "3.7"',  # later ones have no wheel for it
        "pyyaml>=6",
        "regex>=2024.4.16",
        'safetensors>=0.4; python_version >= "3.8"',
        'safetensors>=0.4,<0.5; python_version == "3.7"',  # later ones have no wheel for it
        "scikit-learn>=1.0",
        "scipy>=1.7",
        'selectolax>=0.3.21; python_version >= "3.8"',
        'selectolax==0.3.21; python_version == "3.7"',  # later ones cannot be imported there
        "syntok>=1.4.4,<2",
        # Earlier ones do not find the OpenBLAS of NumPy 2, which Python 3.7 cannot have.
        'threadpoolctl>=3.5; python_version >= "3.8"',
        'threadpoolctl>=3.1; python_version == "3.7"',
        'tokenizers>=0.20; python_version >= "3.9"',
        'tokenizers>=0.20,<0.21; python_version < "3.9"',  # later ones have no wheel for these
        "tqdm>=4.66",
        "typing-extensions>=4.7",
        "webencodings>=0.5.1",
        "xopen>=1.7",
        f"tensorflow==1.15.5; {TF_1}",
        f"protobuf<3.21; {TF_1}",
        f"tensorflow==2.15.1; {TF_2}",
        f"tensorflow-addons==0.23.0; {TF_2}",
        f"tensorflow>=2.20,<3; {TF_CURRENT}",  # 2.20 is the last for Python 3.9
        f"tensorboard; {TF_CURRENT}",
        f"numpy<2.6; {TF_CURRENT}",  # TensorFlow 2.22 cannot be imported beside a later one
    ],
    extras_require={
        **FEATURES,
        # It brings PyTorch, so `test` leaves it out.
        "sentence-transformers": [*FEATURES["teacher"], "sentence-transformers>=6"],
        # CuPy 14 brings its own CUDA, but needs NumPy 2, which TensorFlow 2.15 refuses.
        "gpu": [
            'tensorflow[and-cuda]; sys_platform == "linux" and python_version >= "3.9"',
            'cupy-cuda12x[ctk]>=14; python_version >= "3.12"',
            'cupy-cuda12x<14; python_version < "3.12"',
        ],
        "test": [
            "hypothesis",
            "python-docx",
            "pandas",
            "pytest",
            "pytrec-eval-terrier",
            *(f'{name}; python_version >= "3.10"' for name in (*PEERS, "playwright", "uv")),
            *itertools.chain(*FEATURES.values()),
        ],
    },
    entry_points={"console_scripts": ["skipthought = skipthought.cli:main"]},
)
