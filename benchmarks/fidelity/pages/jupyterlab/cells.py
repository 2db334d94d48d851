# %%
from IPython.display import HTML, SVG, display

counts = {"Bracken": 412, "Lady fern": 268, "Royal fern": 97, "Polypody": 181}
rows = "".join(f"<tr><td>{name}<td>{count}" for name, count in counts.items())
display(HTML(f"<table><tr><th>Species<th>Plants{rows}</table>"))
# %%
bars = [f'<rect y="{n * 40}" width="{count}" height="30" fill="seagreen"/>' for n, count in enumerate(counts.values())]
display(SVG(f'<svg xmlns="http://www.w3.org/2000/svg" width="420" height="160">{"".join(bars)}</svg>'))
# %%
for name, count in sorted(counts.items()):
    print(f"{name:12} {count / sum(counts.values()):6.1%}")
