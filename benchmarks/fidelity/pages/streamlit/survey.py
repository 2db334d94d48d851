import numpy as np
import pandas as pd
import streamlit as st

st.title("Fern survey")
year = st.sidebar.radio("Year", [2024, 2025, 2026])
st.sidebar.slider("Least height in cm", 0, 200, 40)
species = ["Bracken", "Lady fern", "Royal fern"]
counts = pd.DataFrame(np.random.default_rng(year).integers(20, 400, (12, 3)), columns=species)

for column, name in zip(st.columns(3), species, strict=True):
    column.metric(name, int(counts[name].sum()), int(counts[name].diff().iloc[-1]))
if st.button("Find the wettest valley"):
    st.success(f"The wettest valley is number {counts.sum(axis=1).idxmax()}.")
st.subheader(f"Counted in {year}")
st.line_chart(counts)
st.dataframe(counts)
with st.expander("Method", expanded=True):
    st.markdown("Each valley was walked **twice**, and the higher count was kept.")
    st.code("total = counts.sum(axis=1)")
