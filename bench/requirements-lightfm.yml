# For micromamba. LightFM's last release builds only on Python 3.11 or older, and with a pip that still runs setup.py.
dependencies:
  - python=3.11
  - pip<25.3
  - wheel
  - pip:
      - lightfm==1.17
      - pandas
